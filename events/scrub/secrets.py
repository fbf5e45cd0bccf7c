"""Replaces the secrets that the rules find."""

from functools import cache, lru_cache
from typing import Any

import re2

from forge.events.scrub import REDACTED, commands, files, labelled, shapes
from forge.events.scrub.labels import label_of
from forge.events.scrub.literals import is_secret
from forge.events.scrub.reading import Rule, options, places, plain

__all__ = ["REDACTED", "is_secret_label", "redact", "redact_labelled", "suspects"]

_IMAGE = r"data:[\w.+-]+/[\w.+-]+;base64,[A-Za-z0-9+/=]{64,}"
_IMAGES = Rule(";base64,", lambda text: places(_IMAGE, text))
_RULES = (_IMAGES, *shapes.RULES, *files.RULES, *commands.RULES, *labelled.RULES)
_ROUNDS = 8
_SHORT_CHARS, _SCANNED_TOGETHER = 200, 32


@cache
def _cues() -> Any:
    cues = re2.Set.SearchSet(options())
    for rule in _RULES:
        cues.Add(rule.cue.encode())
    cues.Compile()
    return cues


def suspects(texts: list[str]) -> list[int]:
    """The indexes, in order, of the texts that may need `redact`. One scan of many short ones costs less than many."""
    has_cue = _cues().Match
    short = [index for index, text in enumerate(texts) if len(text) < _SHORT_CHARS]
    alone = [index for index, text in enumerate(texts) if len(text) >= _SHORT_CHARS]
    for start in range(0, len(short), _SCANNED_TOGETHER):
        group = short[start : start + _SCANNED_TOGETHER]
        if has_cue("\0".join([texts[index] for index in group]).encode()):
            alone += group
    return sorted(index for index in alone if has_cue(texts[index].encode()))


def redact(text: str) -> str:
    """A replacement may change how its neighbours read, so this goes on until nothing changes."""
    for _ in range(_ROUNDS):
        before, text = text, _once(text)
        if text == before:
            break
    return text


def _once(text: str) -> str:
    if not (cued := _cues().Match(text.encode())):
        return text
    readable = plain(text)
    kept, done = [], 0
    for start, end, index in sorted((*span, each) for each in cued for span in _RULES[each].find(readable)):
        if start >= done and end > start:
            kept += [text[done:start], "[image]" if _RULES[index] is _IMAGES else REDACTED]
        done = max(done, end) if end > start else done
    return "".join([*kept, text[done:]])


@lru_cache(maxsize=4096)
def is_secret_label(key: str) -> bool:
    return bool(label_of(key[-80:])) or key.lower().endswith("cookie")


def redact_labelled(key: str, value: str) -> str:
    """A value that stands apart from its label: under an object's key, or after a flag in a list."""
    if key.lower().endswith(("authorization", "cookie")):
        header = f"{key[-80:]}: {value}"
        return value if redact(header) == header else REDACTED
    return REDACTED if is_secret(key[-80:], label_of(key[-80:]), value[:1000]) else value
