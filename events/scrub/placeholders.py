"""Recognises what documents put where a secret would go. The whole value must fit, so none can hide beside it."""

import re

_MAX_CHARS = 200
_NOUN = r"(?:key|token|secret|password|passphrase|credentials?)"
_WORDS = r"(?:[a-z]{1,12}[-_ ]){0,4}"
_VENDOR = r"(?:[a-z]{2,6}[-_]){0,2}"
_PATH = r"[\w./@-]+"
_VERSION = r"\d{1,3}(?:\.\d{1,4}){0,2}"
_FORMS = (
    rf"(?i:{_VENDOR}(?:your|example|insert|replace)[-_ ]?{_WORDS}(?:api)?{_NOUN}(?:[-_ ]?here)?)",
    rf"(?i:{_WORDS}{_NOUN}[-_ ](?:goes[-_ ])?here)",
    rf"{_VENDOR}(?:\.\.\.|…|[xX]{{3}}[xX-]*|\*{{3,}})",
    rf"(?i:{_VENDOR}(?:test|fake|dummy|mock|sample|invalid)[-_](?:api[-_]?)?(?:key|token))",
    r"(?:[\w-]{1,14}[-_])?[A-Za-z0-9]{0,6}(?:\.\.\.|…)",
    r"password|PASSWORD|pass",
    r"[Rr]equired|[Oo]ptional|needed|missing|unset",
    r"(?i:(?:(?:access|api|auth|bearer)[-_])?token|api[-_]key)|REDACTED|placeholder|dummy|A[KS]IA[A-Z0-9]{9}EXAMPLE",
    r"authentication|authorization",  # as in "Authorization: Basic authentication"
    # Code: where a value comes from, its type, a form's message, or the version of a package named like a secret.
    r"(?:(?:process|import\.meta)\.env|settings|secrets)\.[A-Z][A-Z_]*!?",
    r"(?:new|old|current|hashed|raw|plain)_password",
    r"u?int(?:64|128|256)|bytes32|Uint8Array|VARCHAR2|I?ERC(?:20|721|1155)(?:Token)?|Ed25519(?:Private|Signing)Key",
    r"(?i:password (?:is required|must (?:be|have|contain) (?:at least )?\d{1,2} characters(?: long)?))",
    r"(?i:(?:please )?(?:enter|confirm|forgot|invalid|incorrect) (?:your |a )?(?:new )?password\??)",
    rf"(?:[\^~]|>=)\d{{1,3}}\.{_VERSION}(?:, ?<{_VERSION})?",
    r"same-origin",  # fetch's `credentials`
    # Base64 may start with a slash, so a path needs more: a home, a usual root or an extension.
    rf"(?:~|\.\.?|/(?:path|home|Users|root|etc|run|var|tmp|usr|bin|opt|srv|mnt))/{_PATH}",
    rf"/{_PATH}\.[a-z][a-z0-9]{{1,4}}",
    rf"{_PATH}\.(?:json|pem|p12|pfx)|[\w.-]+/{_PATH}\.(?:key|crt|txt)",
)
_PLACEHOLDER = re.compile(rf"(?:{'|'.join(_FORMS)})[.)\]}}]*", re.ASCII)


def is_placeholder(value: str) -> bool:
    return len(value) <= _MAX_CHARS and bool(_PLACEHOLDER.fullmatch(value))
