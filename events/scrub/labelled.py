"""Finds the values that a name marks as secrets, in each way that languages, files and sentences join the two."""

import re
from collections.abc import Iterator

from forge.events.scrub import literals, reading
from forge.events.scrub.assigned import Place, assigned
from forge.events.scrub.labels import Label, label_of
from forge.events.scrub.reading import MARGIN, NEAR, QUOTE, Rule, Span, Value, line_from, value_at, whole, word_at

_GAP = r"""(?:[ \t"'`\\\]*]|\x1b\[[0-9;]*[mK])*"""
_CUE = (
    # These are rare enough to be looked at wherever they stand.
    r"(?i:pass(?:word|wd|wort|phrase|code)|secret|(?:api|access|private|account|license)[_ -]?key"
    r"|\bpw is |cred(?:ential)?s are |(?:pwd|psk)(?:\b|_)"
    r"|(?:require|store|key|db|[_-])pass\b|(?:root|bind|[_-])pw\b|[_-]token(?:[^\w.-]|$)|oauth2-bearer|masterauth"
    r"|dockerconfigjson)|_(?:PASS|PW|TOKEN)_|_KEY=|(?i:\bx-[a-z-]+-key)|-key-data"
    # Common words must be given a value, and the commonest one that may be random.
    r"|(?:(?i:token|pw|pswd|auth|cred(?:ential)?s?|(?:signing|encryption|master)[_-]?key)|[Pp]ass|[A-Z]PASS)"
    rf"(?:[_0-9]\w*|Value|Str|String|Data|Prod)?{_GAP}[:=>]|PASS\d*(?:\\?[\"']| ?=)"
    r"""|(?i:token)(?: is|["'\\(), |])+[\w.+/-]*\d|Token["'\\]"""
    r"|(?:(?i:keys?|salt|pepper|jwt|\bsig)|sessionid|_PAT)(?:[_-]\w+)?"
    rf"{_GAP}(?:[:=,]|=>){_GAP}[A-Za-z_+/:%!@#$^&*-]*(?:\d|[a-z][A-Z][A-Z])"
)
_NAME = re.compile(r"(?i:(?:api|access|private|account|license) (?=key))?[\w.-]{0,80}", re.ASCII)
_END = rf"(?:{QUOTE})?"
# What may stand between a name and its value. Each group has its reader in `_READERS`.
_JOINT = re.compile(
    rf"""(?P<pair>  # name: X, value: y
            {_END}(?:</\w+>|,|(?:\ \w{{1,20}}={QUOTE}\w{{1,20}}{QUOTE})?>)?
            (?:\s{{0,40}}\n{MARGIN})?\s{{0,40}}(?:\w{{1,9}}={QUOTE}\w{{1,20}}{QUOTE}\ )?
            (?:{_END}(?:Parameter|--)?(?:[Vv]alue|default){_END}(?:\ ?[:=]\ {{0,9}}|\ (?={QUOTE}))
              |<value>|<string>|--value\ )
          |\\?"\ \{{\s[^{{}}]{{0,200}}?\bdefault\ {{0,20}}=\ )
       |(?P<element>  # <X>y</X>
            (?:{QUOTE}|(?:\ [\w:]{{1,30}}=\\?"[^"<>]{{0,60}}"){{0,3}})>
            (?:<!\[CDATA\[(?=.{{1,{NEAR}}}?\]\]>)|(?=[^<]{{1,{NEAR}}}</)))
       |(?P<default>:[-=](?=[^\s{{}}]{{1,{NEAR}}}\}}))  # a shell's
       |(?P<operand>{_END}[\])]?\ ?(?:\|\||\?\?|\?:|or\b|[!=]==?)\ ?(?={QUOTE}))  # X || "y"
       |(?P<argument>{QUOTE},\ ?(?:default=)?(?={QUOTE}))  # get("X", "y")
       |(?P<dollars>\ \$\$(?=[^$\n]{{1,{NEAR}}}\$\$))  # SQL's other quotes
       |(?P<setter>\((?={QUOTE}))  # setX("y")
       |(?P<assigned>{_END}(?:\]|\*\*)?[ \t]{{0,40}}
            (?::\ ?[&A-Za-z][\w.\[\]<>]{{0,30}}(?:\ \|\ \w{{1,9}})?\ =\ |(?:\[\d{{0,4}}\]|\ string)\ =  # with a type
              |(?:[:?]|\|\||\?\?)=|=>|<-(?=\ {QUOTE})|(?<=\ )->(?=\ \S*\d)|=(?!=)|:(?!:)(?:\*\*(?=\ ))?|：)
            [ \t]{{0,40}}(?:(?:[bruLN@]|SecretStr\(|String::from\(|\[\]byte\()(?={QUOTE}))?)
       |(?P<told>{_END}(?:\ (?:for|of|on|to)(?:\ [\w@./'-]{{1,40}}){{1,4}}?)?  # the X for staging is y
            (?:\ (?:is|are|was|(?:set|changed|reset)\ to|to)(?:\ now)?:?|:|(?<=')s)\ {{1,9}})
       |(?P<spaced>{_END}[ \t]{{1,60}}(?:[|│][ \t]{{1,60}})?(?:[EN](?='))?)""",
    re.VERBOSE,
)
_VALUE_FIRST = re.compile(rf"""(?:- value|\{{\s*"value"): ?(\S).*(?:\r?\n{MARGIN}|,) *"?name"?: ?"?\Z""")
_VALUE_AS = re.compile(r"(?<!\S)(\S+) as (?:the |your |my )?\Z")
_OWN_LINE = re.compile(rf"\s*\n{MARGIN}[ \t]*(\S(?:.*\S)?)\s*\n{MARGIN}\s*")
_MARKUP = re.compile(r"""<(?:label|span|div|a|p|button|h\d|td|th|option|[A-Z]\w*) [^<]*$(?<!name=")(?<!key=")""")
_SETTER = re.compile(r"(?i)(?:set|with)?_?(?:password|api_?key|secret_?key|client_?secret)")
_DESCRIBES = re.compile(r"(?:ed|ing|ly|ble|ive|ory|al|ent|ure|correct|short|long|weak|strong)$|[-_/.]")
_MIXED = re.compile(r"(?=\S*[A-Z])(?=\S*[a-z][_-]?\d)\S{6}")
_SHORT = re.compile(r"(?=.*[A-Za-z])(?=.*\d)[A-Za-z\d]{4,5}")
_SETS = re.compile(r"\b(?:ENV|ARG|define|setenv|setx|set|SET|add|put)(?: -\w+)*[ \t]+(?:\S*[:/])?$")
_CONFIGURES = re.compile(r"\b(?:config(?: set| --\w+)?|(?:login|machine|connect) \S+)[ \t]+(?:\S*[:/])?$")
_DIRECTIVES = ("requirepass", "masterauth", "rootpw", "bindpw")
_SQL = re.compile(r"(?i)\b(?:user|role|login|with|encrypted|mysqladmin)\b")
_NETRC_OR_TABLE = re.compile(r"(?:login|user(?:name)?|machine)[ \t]+\S+\s+\S*\s*password|Key +Value")
_FOREIGN = r"密码|密碼|口令|密钥|秘钥|令牌|パスワード|비밀번호|ароль|ontraseña|[Ss]enha|ot de passe|achtwoord|Kennwort"
_FOREIGN_JOINT = re.compile(
    rf"(?:{_FOREIGN})(?:[\"'*]{{0,2}} ?(?:[:：=]|[是为為は는]|改成|改为|设为|设置为|es |est |é )){{0,2}} ?"
)
_ASCII = re.compile(r"[!-~]*")


def _find(text: str) -> Iterator[Span]:
    done = 0
    for at, _ in reading.places(_CUE, text):
        if at < done:
            continue
        start = at - reading.length(_NAME, text[max(at - 80, 0) : at][::-1], 0)
        name = text[start : at + reading.length(_NAME, text, at)].rstrip(".-")
        done = start + len(name)
        is_odbc = name == "PWD" and text.endswith((";", "; "), 0, start) and not text.startswith("=/", done)
        if not (label := Label.PASSWORD if is_odbc else label_of(name)):
            continue
        if label > Label.LIKELY and (first := _as_this(text, start)):
            value = word_at(text, first.start(1))
            yield from [value.span] if literals.is_unusual(value.text) and literals.is_literal(value.text) else ()
        is_entry = text.endswith(("name: ", 'name": "', 'name":"'), 0, start)
        if is_entry and (above := _VALUE_FIRST.search(text, max(start - NEAR, 0), start)):
            yield from assigned(Place(name, label, "", ": "), text, above.start(1))
        if joint := _JOINT.match(text, done):
            before = reading.line_before(text, start)
            is_parameter = name in ("key", "sig") and before.endswith(("?", "&", "&amp;"))
            place = Place(f"url_{name}" if is_parameter else name, label, before, joint[0])
            for span in _READERS[joint.lastgroup or ""](place, text, joint.end()):
                done = span[1]
                yield span


def _as_this(text: str, name: int) -> re.Match[str] | None:
    """As in `use y as the password`."""
    is_near = " as " in text[max(name - 10, 0) : name]
    return _VALUE_AS.search(text, max(name - 80, 0), name) if is_near else None


def _pair(place: Place, text: str, at: int) -> Iterator[Span]:
    if place.joint.endswith(">"):
        return _element(place, text, at)
    return assigned(place._replace(before="", joint="=" if "Parameter" in place.joint else ": "), text, at)


def _element(place: Place, text: str, at: int) -> Iterator[Span]:
    inside = re.split(r"</|\]\]>", text[at : at + NEAR + 3])[0]
    alone = _OWN_LINE.fullmatch(inside)
    value = Value(at + alone.start(1), alone[1]) if alone else Value(at + inside.find(inside.strip()), inside.strip())
    if place.hides(value.text) and not _MARKUP.search(place.before) and "\n" not in value.text:
        yield value.span


def _dollars(place: Place, text: str, at: int) -> Iterator[Span]:
    if place.hides(text[at : (end := text.index("$$", at))]):
        yield at, end


def _default(place: Place, text: str, at: int) -> Iterator[Span]:
    end = text.index("}", at)
    if not place.before.endswith("${"):
        yield from assigned(place, text, at)
    elif place.hides(text[at:end].strip("\"'")):
        yield at, end


def _operand(place: Place, text: str, at: int) -> Iterator[Span]:
    value = value_at(text, at)
    is_sure = "=" not in place.joint or place.label == Label.PASSWORD or literals.is_unusual(value.text)
    if is_sure and place.hides(value.text) and not value.text.startswith("-"):
        yield whole(text, value).span


def _argument(place: Place, text: str, at: int) -> Iterator[Span]:
    value = value_at(text, at)
    if place.name.startswith("--"):
        yield from _operand(place._replace(joint=","), text, at)
    elif re.search(rf"\({QUOTE}#?$", place.before) and place.hides(value.text):
        is_stored = re.search(r"(?i)(?:put|set\w*|getenv|add)\([^(]*$", place.before)
        is_default = place.name.isupper() and not value.text.isupper()
        if (is_stored and not literals.is_name(value.text)) or is_default or literals.is_unusual(value.text):
            yield whole(text, value).span


def _setter(place: Place, text: str, at: int) -> Iterator[Span]:
    value, method = value_at(text, at), place.name.rpartition(".")[2]
    is_sure = _SETTER.fullmatch(method) and not literals.is_name(value.text) and " " not in value.text
    if place.label > Label.VAGUE and literals.is_secret(method, Label.KEY if is_sure else Label.VAGUE, value.text):
        yield whole(text, value).span


def _told(place: Place, text: str, at: int) -> Iterator[Span]:
    if "cred" in place.name.lower():
        yield from assigned(place, text, at) if re.match(r"\S+ ?[/:]", line_from(text, at)) else ()
    value = word_at(text, at)
    is_stated = place.label == Label.PASSWORD and place.name.lower() != "pass"
    if value.quote:
        is_stated &= place.joint.endswith((" is ", ": ", " to ")) and not _is_code(value)
    else:
        is_stated &= place.joint.endswith((" is ", ": ")) and not line_from(text, value.end).strip(" .")
        is_stated &= len(value.text) >= 6 and not _DESCRIBES.search(value.text)
    # No word of a sentence has a capital and a digit.
    is_stated |= place.label == Label.PASSWORD and bool(_MIXED.match(value.text)) and not _is_code(value)
    is_stated |= " is " in place.joint and bool(_SHORT.fullmatch(value.text)) and not literals.is_wordy(value.text)
    if (is_stated or literals.is_unusual(value.text)) and place.hides(value.text):
        yield whole(text, value).span


def _spaced(place: Place, text: str, at: int) -> Iterator[Span]:
    value = word_at(text, at)
    is_sign = value.text[:1] in "-|<>=(" and not (value.quote or literals.is_generated(value.text))
    if not is_sign and place.hides(value.text):
        is_option = re.match(r"--?[a-z]", place.name)
        if _is_options(place, value) if is_option else _is_directives(place, text, value):
            yield whole(text, value).span


def _is_options(place: Place, value: Value) -> bool:
    """Whether the word is the option's value. The option may take none, or be spoken of in a sentence."""
    if re.match(r"--(?:no|ask|with|use|show|prompt|skip)-", place.name) or "=" in value.text[:-2]:
        return False
    in_command = place.joint == " " and re.search(r"(?:[\w\"']|^) +$(?<!\b[Tt]he )", place.before)
    is_chosen = not _is_code(value) or (place.label == Label.PASSWORD and not value.text.isupper())
    is_chosen &= place.label > Label.LIKELY or not (value.text.isalpha() and place.before[:1].isupper())
    return literals.is_unusual(value.text) or bool(in_command and is_chosen and place.name != "--secret")


def _is_directives(place: Place, text: str, value: Value) -> bool:
    """Whether the word is the value of a directive, of an SQL keyword or of a table's row."""
    name, before = place.name, place.before
    ends, is_unusual = not line_from(text, value.after).strip(" ;|│"), literals.is_unusual(value.text)
    is_set = _SETS.search(before) and (name.isupper() or "_" in name)
    if is_set or name in _DIRECTIVES or (ends and _CONFIGURES.search(before)):
        return not (_is_code(value) and not value.text[-1].isdigit()) and (ends or is_unusual or bool(value.quote))
    if value.quote.endswith("'") and name.upper() == "PASSWORD" and _SQL.search(before):
        return True
    if is_unusual:
        is_key = literals.is_random(value.text) or (place.label == Label.KEY and literals.is_generated(value.text))
        return place.label == Label.PASSWORD or is_key or (ends and place.starts_line)
    if name == "password" and re.search(r"\bmachine \S+ login \S+ $", before):
        return True
    is_row = name == "password" and ends and place.starts_line and not literals.is_name(value.text)
    return is_row and bool(_NETRC_OR_TABLE.search(text, max(value.start - 200, 0), value.start))


def _is_code(value: Value) -> bool:
    return literals.is_name(value.text) or literals.is_expression(value.text)


def _find_foreign(text: str) -> Iterator[Span]:
    for joint in _FOREIGN_JOINT.finditer(text):
        read = word_at(text, joint.end())
        value = read._replace(text=read.text[: reading.length(_ASCII, read.text, 0)])
        is_stated = joint[0].rstrip()[-1] in ":：=是为為" and value == read and len(value.text) >= 6
        is_plain = is_stated and value.text.isalnum() and not _is_code(value)
        if literals.is_literal(value.text) and (is_plain or literals.is_unusual(value.text)):
            yield whole(text, value).span


_READERS = {
    "pair": _pair,
    "element": _element,
    "default": _default,
    "operand": _operand,
    "argument": _argument,
    "dollars": _dollars,
    "setter": _setter,
    "assigned": assigned,
    "told": _told,
    "spaced": _spaced,
}
RULES = (Rule(_CUE, _find), Rule(_FOREIGN, _find_foreign))
