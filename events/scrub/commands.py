"""Finds the passwords that are given to programs without a label: by a short option, by position or through a pipe."""

import re
from collections.abc import Iterator

from forge.events.scrub.labels import Label
from forge.events.scrub.literals import is_literal, is_secret
from forge.events.scrub.reading import MARGIN, NEAR, Rule, Span, line_before, line_from, places, value_at, whole

_ARGUMENTS = 4 * NEAR
_USER = r"""(?:\\?["'])?[^\s:"']*:"""
_SKIP = r"(?: +-\S+)*"
# A program, and what comes right before the secret among its arguments.
_CLIENTS = {
    r"(?:mysql|mariadb)(?:-?(?:dump|admin|import|show|check|sh|binlog|pump))?|mycli|7z[az]?|(?:un)?rar": (
        r""" (?:\\?["'])?-p(?!["']?[\d.-]+:[\d:-]+(?:/tcp|/udp)?(?:[\s"'`,.)]|$)"""
        r"|(?:rint[0f]?|rune|thread|edantic)\b)(?=\S)| password +(?=\S+ *$)"
    ),
    r"sshpass": r"^(?: +-v)* +-p *",
    r"(?:redis|valkey|keydb)-(?:cli|benchmark)": r" (?:-a|(?i:auth)(?: +\w+(?= +\w))?) +",
    r"mongo(?:sh|dump|restore|export|import|stat|top)?|cqlsh|cypher-shell|beeline|rabbitmqadmin|jfrog|twine upload"
    r"|(?:docker|podman|nerdctl|buildah|skopeo|oras|crane|registry|az|acr|oc|cf|fly) login": r" -p[ =]*(?!assword)",
    r"sqlcmd|bcp|[io]sql|tsql|mosquitto_[ps]ub|ipmitool|(?:un)?zip": r" -P *",
    r"ldap(?:search|add|modify|delete|passwd|whoami)|security add-\w+-password": r" -w +",
    r"w?xfreerdp3?": r" /p:",
    r"ssh-keygen": r" -[NP] +",
    r"openssl": r" (?:\\?[\"'])?pass:| -[kK] +",
    r"smbclient|rpcclient": r" (?:-U|--user)[ =]*\S+?%",
    r"lftp": r" -u +[^\s,]+,",
    r"curl": rf"""(?:[\s"']-[sSfLkvi]*[uU] *|--(?:proxy-)?user[ =]+)"""
    rf"""(?:{_USER}(?=[^\s"'\\])|(?=\S{{16,200}}:["']?(?:\s|$)))"""
    r"""| (?:-b|--cookie) +(?=\S+=)""",
    r"https?|xh": rf" (?:-a|--auth)[ =]{_USER}",
    r"sqlplus|rman|expdp|impdp|sqlldr": r" [\"']?(?:\w+=)?[\w$#]+/(?=[^\s/]+(?:@|\s|$))",
    r"gh secret set": r" (?:-b|--body)[ =]+",
    r"htpasswd": r"^ +-\w*b\w*(?: +\S+){1,4}? +(?=\S+ *$)",
    r"rabbitmqctl (?:add_user|change_password)|wpa_passphrase|net user": r"^ +\S+ +(?!/)",
    r"mc alias set": r"^(?: +\S+){3} +",
    r"vault (?:login|operator unseal)": rf"^{_SKIP} +(?=[^\s=-]*\d[^\s=]*(?:\s|$))",
    r"ConvertTo-SecureString": r"""^(?: +-\w+)* +(?=\\?["'])""",
}
_AFTER_PROGRAM = r"""(?:\.exe)?(?:\\?["'],)? """
_PROGRAM = rf"(?:{'|'.join(_CLIENTS)}){_AFTER_PROGRAM}"
_BEFORE_SECRET = [(re.compile(f"(?:{name}){_AFTER_PROGRAM}"), re.compile(option)) for name, option in _CLIENTS.items()]
_ONE_COMMAND = re.compile(r"""(?:"[^"]*"|'[^']*'|[^|;&]|(?<! )[|;&](?! ))*+""")
_READS_SECRET = (
    r"-(?:password|passphrase|token)-(?:stdin|fd)|--with-token|sudo (?:-\w+ )*-\w?S|chpasswd|passwd (?:--stdin|-s)"
    r"|kinit|cryptsetup|secret (?:set|put|create)|secrets (?:create|versions add)|-pass(?:in|out)? stdin"
    r"|\| ?(?:sudo )?passwd"
    r"|\| ?(?:sudo )?(?:su|smbpasswd|vncpasswd|openconnect|htpasswd"
    r"|(?:mysql|mariadb|psql)(?: [\w.-]+)* -[pW])(?:[\s\0\"\\]|$)"
)
_HERE_DOCUMENT = re.compile(rf"""[^|;&<\n]*<<-? ?\\?["']?\w+\\?["']?\s*\n{MARGIN}(?=\S+\s*\n)""")
_NEXT_LINE = re.compile(rf"""[^\n]*\n{MARGIN}(?=\S+\s*\n)""")
_PRINTED = re.compile(
    r"""\b(?:echo|printf|yes)(?: +-[neE]+)*(?: +\\?["']?%s\s*\\?["']?(?= +[^| ]))? +"""
    r"""(?=(?:'[^']*'|"[^"]*")?[^|]*\|[^|]*$)"""
)
_IDENTIFIED = r"(?i:identified (?:with \w+ )?by (?:password )?)|(?i:set password for \S+ = (?:password\()?)"
_LOGIN = (
    r"(?:auth ?= ?|(?:Basic|Digest)Auth|\.login|\.auth|(?:Network|Plain|UsernamePassword)Credentials?)\("
    r"|getConnection\([^\s,]+, "
)
_FIRST_ARGUMENT = re.compile(r"""[^\s,()]+, ?(?=\\*["'])""")
_CUES = rf"(?:{'|'.join(_CLIENTS)})(?:\.exe)?(?:[ \\]|['\"],)"


def _given(text: str) -> Iterator[Span]:
    for start, end in places(rf"\b{_PROGRAM}", text):
        option = next(option for name, option in _BEFORE_SECRET if name.fullmatch(text, start, end))
        line = line_from(text, end - 1, _ARGUMENTS)
        if option.search(line) and (command := _ONE_COMMAND.match(line)):
            for found in option.finditer(command[0]):
                value = value_at(text, end - 1 + found.end())
                word = value.text if value.quote else value.text.rstrip(";,):")
                if opened := re.search(r"""(["'])[^\s"']*:$""", found[0]):  # as in 'user:two words'
                    word = line_from(text, value.start).partition(opened[1])[0].rstrip("\\")
                word = word.rpartition("@")[0] or word if found[0].endswith("/") else word
                if is_literal(word) and (value.quote or not word.startswith("-")):
                    yield whole(text, value._replace(text=word)).span


def _piped(text: str) -> Iterator[Span]:
    for start, end in places(_READS_SECRET, text):
        before = line_before(text, start + 1)
        above = line_before(text, start - len(before)) if start >= len(before) else ""
        if any(above.count(quote) % 2 and before.count(quote) % 2 for quote in "\"'"):  # It prints a `\n`.
            before = f"{above}\n{before}"
        starts = [start + 1 - len(before) + found.end() for found in _PRINTED.finditer(before)][-1:]
        if here := re.match(r"[^|;&<]*<<< *", line_from(text, end)):
            starts.append(end + here.end())
        elif here := (_NEXT_LINE if "<<" in before else _HERE_DOCUMENT).match(text, end, end + NEAR):
            starts.append(here.end())
        for value in (value_at(text, at) for at in starts):
            user = value.text.find(":") + 1 if text.startswith("chpasswd", start) else 0
            is_query = " " in value.text.strip() and "sql" in text[start:end]
            if is_literal(value.text[user:].split("\r")[0]) and not is_query:
                yield value.start + user, value.end


def _second_argument(text: str) -> Iterator[Span]:
    """A call that takes a user's name and then the password."""
    for _, end in places(_LOGIN, text):
        if user := _FIRST_ARGUMENT.match(text, end, end + 100):
            value = value_at(text, user.end())
            if is_secret("password", Label.PASSWORD, value.text):
                yield whole(text, value).span


def _identified(text: str) -> Iterator[Span]:
    for _, end in places(_IDENTIFIED, text):
        value = value_at(text, end)
        is_sql = value.quote[-1:] == "'" or re.search(r"(?i:create|alter) (?i:user)|GRANT", line_before(text, end))
        word = value.text if value.quote else value.text.rstrip(";,")
        if is_sql and is_literal(word):
            yield whole(text, value._replace(text=word)).span


RULES = (
    Rule(_CUES, _given),
    Rule(_READS_SECRET, _piped),
    Rule(_LOGIN, _second_argument),
    Rule(_IDENTIFIED, _identified),
)
