"""Recognises secrets by their shape or by the label before them."""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

import re2

from forge.events.scrub import lookalikes
from forge.events.scrub.placeholders import is_placeholder

REDACTED = "[REDACTED]"

# A word starts here, also after an escaped newline or a colour code inside quoted text.
_START = r"(?:\b|_|\\[nrt]|\[[0-9;]*m)"
_KEY_ARMOUR = r"[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
_PRIVATE_KEY = rf"-----BEGIN {_KEY_ARMOUR}(?:[^\0]*?-----END {_KEY_ARMOUR}|[\w\s+/=\\:,-]*)"
_SHAPES = (
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}",
    r"gh[pousr]_[A-Za-z0-9]{20,}",
    r"github_pat_\w{20,}",
    r"gl(?:pat|rt|dt|ptt)-[\w-]{20,}",
    r"xox[abeoprs]-[\w-]{10,}",
    r"xapp-\d-[\w-]{10,}",
    r"hooks\.slack\.com/services/[\w/]{20,}",
    r"discord(?:app)?\.com/api/webhooks/\d+/[\w-]{20,}",
    r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,}",
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
    r"whsec_[A-Za-z0-9]{24,}",
    r"AIza[\w-]{30,}",
    r"ya29\.[\w-]{20,}",
    r"GOCSPX-[\w-]{20,}",
    r"(?:npm|hf|gsk)_[A-Za-z0-9]{30,}",
    r"pypi-Ag[\w-]{30,}",
    r"xai-[A-Za-z0-9]{40,}",
    r"SG\.[\w-]{16,}\.[\w-]{16,}",
    r"(?:shp(?:at|ss|ca|pa)|do[opr]_v1)_[a-f0-9]{32,}",
    r"(?:dckr_pat_|hv[sb]\.|lin_api_)[\w-]{24,}",
    r"AGE-SECRET-KEY-1[A-Z0-9]{50,}",
    r"eyJ[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]{8,}",
)
_LABEL = (
    r"(?:(?i:pass(?:word|wd|phrase)|[_-]pwd|_pass|secret|token|credentials?"
    r"|(?:api|access|secret|private|account|signing|encryption|master)[_-]?key(?:_base|[_-]data)?)"
    r"|[A-Z]_KEY|(?:PASSWORD|SECRET|TOKEN|API_KEY|SECRET_KEY)_[A-Z0-9_]+)"
)
# Variables that are about a secret without being one.
_ABOUT = re.compile(
    r"_(?:FILE|PATH|DIR|URL|URI|NAME|ID|ENV|VAR|TYPE|HEADER|LENGTH|LIMIT|TTL|PREFIX"
    r"|ENDPOINT|REGION|TIMEOUT|LIFETIME|EXPIRY|HASHER|ALGORITHM|REGEX)\b"
)
_ASSIGNED = r"""\\?["']?\]?[ \t]*(?::=|=>|=|:(?: *[&A-Za-z][\w.]* *=)?)[ \t]*"""
_VALUE = r"""(\\?"[^"\n\0]{4,}|'[^'\n\0]{4,}|[^\s\0"'`,;<>\\]{6,})"""
_SAME_COMMAND = r"(?:[^\n\0]|\\\r?\n)*?"
_CURL_USER = rf"""curl (?:{_SAME_COMMAND}(?:[\s"']|\\[nt]))??(?:-[sSfLkvi]*u *|--(?:proxy-)?user[ =]+)"""
_REFERENCE = re.compile(
    r"[%{<\[(*=]|\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|env:\w+)\b|.*\$[{(]|(?i:true|false|null|none|string|undefined)\W*$"
)
_CAMEL_CASE_VARIABLE = re.compile(r"\$[a-z]+(?:[A-Z][a-z]+)+\)*$")
_PASSED_ON = re.compile(r"(?:[a-z]+_)*(?:password|passwd|passphrase)\)+:?$")
_CALL = re.compile(r"[\w.:*!&-]+[(\[{]")
_ATTRIBUTE = re.compile(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+\W*$")


def _always(_: str, __: str) -> bool:
    return True


def _is_literal(_: str, value: str) -> bool:
    return not _REFERENCE.match(value)


def _has_key_material(_: str, value: str) -> bool:
    """A question about a key's format may quote its first and last lines alone."""
    return len(value) > 200 or bool(re.search(r"[A-Za-z0-9+/]{16}", value))


def _is_curls(label: str, value: str) -> bool:
    """In `curl … | docker run -u 1000:1000`, the user is the container's."""
    is_containers = re.search(r"[|;&] *(?:sudo )?(?:docker|podman) (?:run|exec) ", label.rpartition("curl")[2])
    return _is_literal(label, value) and not (is_containers and re.fullmatch(r"\d{1,5}|root", value))


def _is_credential(label: str, value: str) -> bool:
    """Tell `password=hunter2` from `password = ask()` and `token: the next word`."""
    if _REFERENCE.match(value) or _ABOUT.search(label):
        return False
    if _CAMEL_CASE_VARIABLE.match(value) and not label.endswith("'"):
        return False
    is_password = "pass" in label.lower() or "pwd" in label.lower()
    # Of all the names that end in _KEY, such as CACHE_KEY, only a value that looks random is a secret.
    if re.match(r"[A-Z]_KEY", label) and not (len(value) >= 12 and _has_digit(value) and " " not in value):
        return False
    if label.endswith(("'", '"')):
        return is_password or (len(value) >= 8 and " " not in value)
    if _CALL.match(value):
        return False
    if label.isupper() and not label.rstrip().endswith(" ="):
        return is_password or not value.isdigit()
    if _ATTRIBUTE.match(value) or _PASSED_ON.match(value):
        return False
    return (is_password and label.endswith("=")) or (_has_digit(value) and (is_password or not value.isdigit()))


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


class _Rule(NamedTuple):
    pattern: str  # Its one group is the secret.
    applies: Callable[[str, str], bool] = _always  # decides from the text before the secret, and the secret itself
    lookalikes: str = ""
    replacement: str = REDACTED


_RULES = (
    _Rule(r"(data:[\w.+-]+/[\w.+-]+;base64,[A-Za-z0-9+/=]{64,})", replacement="[image]"),
    _Rule(f"({_PRIVATE_KEY})", _has_key_material),
    _Rule(f"({'|'.join(_SHAPES)})"),
    _Rule(rf"{_START}(sk-[\w-]{{20,}})"),
    _Rule(r"://[^\s\0/:@]*:([^\s\0/]+)@", _is_literal, lookalikes.NO_URL_PASSWORDS),
    _Rule(r"""(?i:authorization\\?["']?[:=] *\\?["']?(?:bearer|basic|token) +)([\w.~+/=-]{8,})"""),
    _Rule(r"Bearer +([\w.~+/=-]{20,})"),
    _Rule(r"""(?i:cookie)\\?["']?: *\\?["']?([\w.-]+=[^\n\0"'\\]{8,})""", _is_literal),
    _Rule(rf"""{_CURL_USER}["']?[^\s\0:]+:([^\s\0"']+)""", _is_curls),
    _Rule(
        rf"""\b(?:mysql\w*|mariadb|sshpass)(?: {_SAME_COMMAND})??\s-p["']?([^\s\0"']{{4,}})""",
        _is_literal,
        lookalikes.OTHER_P_FLAGS,
    ),
    _Rule(rf"""--[a-z-]*{_LABEL}(?: +|["'], *){_VALUE}""", _is_credential),
    _Rule(rf"{_LABEL}{_ASSIGNED}{_VALUE}", _is_credential, lookalikes.OTHER_LABELS),
    _Rule(rf"""{_LABEL}["']?,?\s+["']?value["']?: *{_VALUE}""", _is_credential),
)


@cache
def _compiled(pattern: str, capture: bool = True) -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.never_capture = not capture
    options.max_mem = 32 << 20
    return re2.compile(pattern.encode(), options)


_ANY_RULE = "|".join(rule.pattern for rule in _RULES)


def suspect_spans(content: bytes) -> Iterator[tuple[int, int]]:
    """Where a rule may apply, in one pass. Most text has no such place and needs no `redact`."""
    return (found.span() for found in _compiled(_ANY_RULE, capture=False).finditer(content))


def redact(text: str) -> str:
    content = text.encode()
    for rule in _RULES:
        kept, done = [], 0
        for found in _matches(rule, content):
            start, end = found.span(1)
            if content.startswith((b'"', b"'", b'\\"'), start):
                start += 2 if content.startswith(b"\\", start) else 1
                end -= content.endswith(b"\\", start, end)
            value = content[start:end].decode()
            if rule.applies(content[found.start() : start].decode(), value) and not is_placeholder(value):
                kept += [content[done:start], rule.replacement.encode()]
                done = end
        if kept:
            content = b"".join([*kept, content[done:]])
    return content.decode()


def _matches(rule: _Rule, content: bytes) -> list[Any]:
    found = list(_compiled(rule.pattern).finditer(content))
    if not (found and rule.lookalikes and _compiled(rule.lookalikes).search(content)):
        return found
    # Every byte keeps its place, and every word its bounds, so the matches fit the real text.
    hidden = _compiled(rule.lookalikes).sub(lambda alike: re.sub(rb"[\w:@]", b"x", alike[0]), content)
    return list(_compiled(rule.pattern).finditer(hidden))


@lru_cache(maxsize=4096)
def is_secret_label(key: str) -> bool:
    return bool(re.search(rf"(?:{_LABEL}|(?i:authorization|cookie))$", key[-40:]))


def redact_labelled(key: str, value: str) -> str:
    """A value that stands apart from its label: under an object's key, or after a flag in a list."""
    if is_placeholder(value.removeprefix("Bearer ")):
        return value
    label = re.search(rf"{_LABEL}$", key[-40:])
    if label is None:  # a header, whose value may have spaces
        return REDACTED if len(value) >= 8 and "$" not in value and "<" not in value else value
    return REDACTED if value and _is_credential(f'{label[0]}: "', value) else value
