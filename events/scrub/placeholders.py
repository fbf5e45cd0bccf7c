"""Recognises what documents put where a secret would go. The whole value must fit, so none can hide beside it."""

import re

_MAX_CHARS = 200
_NOUN = r"(?:key|token|secret|password|passphrase|credentials?)"
_WORDS = r"(?:[a-z]{1,12}[-_ ]){0,4}"
_VENDOR = r"(?:[a-z]{2,6}[-_]){0,2}"
_PATH = r"[\w./@-]+"
_FORMS = (
    rf"(?i:{_VENDOR}(?:your|example|insert|replace)[-_ ]?{_WORDS}(?:api)?{_NOUN}(?:[-_ ]?here)?)",
    rf"(?i:{_WORDS}{_NOUN}[-_ ](?:goes[-_ ])?here)",
    rf"{_VENDOR}(?:\.\.\.|…|[xX]{{4}}[xX-]*|\*{{3,}})",
    r"password|PASSWORD|pass",
    r"[Rr]equired|[Oo]ptional|needed|missing|unset",
    r"same-origin",  # fetch's `credentials`
    # Base64 may start with a slash, so a path needs more: a home, a usual root or an extension.
    rf"(?:~|\.\.?|/(?:path|home|Users|root|etc|run|var|tmp|usr|bin|opt|srv|mnt))/{_PATH}",
    rf"/{_PATH}\.[a-z][a-z0-9]{{1,4}}",
    rf"{_PATH}\.(?:json|pem|p12|pfx)",
)
_PLACEHOLDER = re.compile(rf"(?:{'|'.join(_FORMS)})[.)\]}}]*", re.ASCII)


def is_placeholder(value: str) -> bool:
    return len(value) <= _MAX_CHARS and bool(_PLACEHOLDER.fullmatch(value))
