"""Finds the secrets that their own form gives away: services' tokens, addresses and headers."""

import re
from collections.abc import Iterator

from forge.events.scrub.literals import (
    is_expression,
    is_literal,
    is_name,
    is_random,
    is_unusual,
    is_wordy,
    speaks_of_secret,
)
from forge.events.scrub.placeholders import is_placeholder
from forge.events.scrub.reading import NEAR, QUOTE, Rule, Span, line_from, places, value_at, whole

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
    r"\d{8}:AA[\w-]{30,}",
    r"(?:glsa|sbp|ntn|r8|pul|sntry[su]|dp\.(?:st|pt))[_.][A-Za-z0-9]{32}[\w=+/-]*",
    r"(?:ATATT3|PMAK-|tskey-[a-z]+-|sq0(?:atp|csp)-|pplx-)[\w=-]{24,}",
    # A private key's first line in Base64, and the first bytes of an OpenSSH key.
    r"LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJVkFUR|FQyBQUklWQVRF|PUEVOU1NIIFBSSVZBVEU)[\w+/=]{16,}",
    r"b3BlbnNzaC1rZXktdjE[\w+/=]{16,}",
)
_TOKENS = "|".join(_SHAPES)
# Counting to a token's full length would multiply the states of the scan that every text goes through.
_TOKEN_STARTS = re.sub(r"\{\d+,?\}", "{3,}", _TOKENS)
_SK = r"sk-[\w-]{20,}"
_OTHER_LOGINS = r"://[\w-]+@|@(?:tcp|unix)\(|thin:\w+/"
_URL = rf"://[^\s\0/:]*:[^\s\0]*@|{_OTHER_LOGINS}"
_USERINFO = re.compile(
    r"://[^\s/:\"'?\[]*:(?!\d{1,5}[/?\"'#,)\\])([^\s/@:\"']*@[^\s/.:\"']*/[^\s@\"']*|[^\s/]+|[^\s@:\"']+)@(?!sha256:)|://([\w-]{20,})@"
)
_DSN = re.compile(r"\w:(\S+)@(?:tcp|unix)\($")
_ORACLE = re.compile(r"([^\s@]+)@")
_HEADER = r"(?i:authorization|cookie)[\"'\\\]]*(?: ?[:=,]| [\"'])|Bearer "
_AUTHORIZATION = re.compile(rf"[ >]*(?:{QUOTE})?(?:([A-Za-z][\w-]{{1,20}}) +(?=[^\s=]))?")
_SCHEMES = ("bearer", "basic", "token", "apikey", "api-key", "key", "bot", "ssws", "negotiate", "ntlm", "splunk")
_NEXT_WORD = re.compile(r" (?![a-z]+[:/.]\S)[a-z(]")
_PARAMETER = re.compile(r"""(?i:signature|response|token|key|mac)=\\?["']?([\w+/=%.-]{8,})""")
_COOKIES = re.compile(rf""" *(?:{QUOTE})?([\w.-]{{1,80}}=[^\r\n\0"'`\\]{{8,}})""")


def _tokens(text: str) -> Iterator[Span]:
    return (span for span in places(_TOKENS, text) if not is_placeholder(text[slice(*span)]))


def _sk_keys(text: str) -> Iterator[Span]:
    """Branches and CSS classes start with `sk-` too."""
    for start, end in places(_SK, text):
        key, before = text[start:end], text[start - 1 : start]
        is_made_up = any(len(part) > 11 and not is_wordy(part) for part in key.split("-"))
        if is_made_up and not (before.isascii() and before.isalnum()) and not is_placeholder(key):
            yield start, end


def _addresses(text: str) -> Iterator[Span]:
    for start, end in places(rf"://[^\s\0/:]*:|{_OTHER_LOGINS}", text):
        if text[start] == "@":
            found = _DSN.search(text, max(start - 120, 0), end)
        elif text[start] == "t":
            found = _ORACLE.match(text, end, end + NEAR)
        else:
            found = _USERINFO.match(text, start, start + 8 * NEAR)
        if found and (group := found.lastindex) and (is_literal if group == 1 else is_random)(found[group]):
            yield found.span(group)


def _headers(text: str) -> Iterator[Span]:
    done = 0
    for start, end in places(_HEADER, text):
        read = {"c": _cookies, "a": _authorization, "b": _bearer}[text[start].lower()]
        for span in read(text, end) if start >= done else ():
            done = span[1]
            yield span


def _cookies(text: str, at: int) -> Iterator[Span]:
    if (found := _COOKIES.match(text, at, at + 100)) and is_literal(found[1].partition("=")[2]):
        yield (_COOKIES.match(text, at) or found).span(1)


def _authorization(text: str, at: int) -> Iterator[Span]:
    head = _AUTHORIZATION.match(text, at, at + 60)
    scheme, at = (head[1] or "", head.end()) if head else ("", at)
    line = line_from(text, at)
    if scheme.lower() not in ("", "basic") and re.match(r"[A-Za-z_]{1,19}=[^=]", line):
        yield from (found.span(1) for found in _PARAMETER.finditer(text, at, at + len(line)))
    else:
        is_unknown_scheme = scheme[:1].isupper() and re.match(r"""[A-Za-z]{14,} *(?:$|["'\\])""", line)
        yield from _bearer(text, at, is_sure=scheme.lower() in _SCHEMES or bool(is_unknown_scheme))


def _bearer(text: str, at: int, is_sure: bool = False) -> Iterator[Span]:
    value = value_at(text, at)
    word = re.split(r",[\w-]+=", value.text)[0].rstrip(",;.)}")
    is_code = is_name(word) or (is_expression(word) and (not is_sure or speaks_of_secret(word)))
    if word.isascii() and is_literal(word) and not (value.quote or is_code):
        is_prose = word.isalpha() and len(word) < 12 and _NEXT_WORD.match(text, at + len(word))
        if (is_sure and not is_prose) or is_unusual(word) or is_random(word):
            yield whole(text, value._replace(text=word)).span


RULES = (
    Rule(_TOKEN_STARTS, _tokens),
    Rule(r"(?:\b|_|\\[nrt]|\dm)sk-", _sk_keys),
    Rule(_URL, _addresses),
    Rule(_HEADER, _headers),
)
