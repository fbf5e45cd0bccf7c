"""Finds the secrets of files that hold them without labels: private keys, `.pgpass` and Kubernetes Secrets."""

import re
from collections.abc import Iterator

from forge.events.scrub.literals import is_literal
from forge.events.scrub.reading import (
    MARGIN,
    Rule,
    Span,
    indented_below,
    line_before,
    line_from,
    places,
    value_at,
    whole,
)

_ARMOUR = r"-----(?:BEGIN|END) [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----|Private-Lines: \d+"
_MATERIAL = re.compile(r"[A-Za-z0-9+/]{16}")
# One line of a key, as a file viewer, a diff or a program's string shows it.
_KEY_LINE = re.compile(
    rf"""(?:[\w./~-]{{1,200}}[:-](?=[\w+/]{{40}}))??{MARGIN}[\s#*"'\\]*"""
    r"""(?:(?:Proc-Type|DEK-Info|Version|Comment): .*|([A-Za-z0-9+/=]*))(?:[\s"'\\,;]|(?<=[\s"'])\+)*"""
)
_ONE_LINE = re.compile(r"(?: +[A-Za-z0-9+/=]{16,}| *[A-Za-z0-9+/=]+(?= *-----)|[A-Za-z0-9+/=]{16,})++")
# Two full lines from the middle of a key, which have no armour but the numbers of their lines.
_NUMBERED = r"\d(?:[:\t-]|→|\\t)[A-Za-z0-9+][A-Za-z0-9+/]{39}"
_FULL_LINE = re.compile(
    r"\d[:\t →-]{1,2}((?=\S*[a-z])(?=\S*[A-Z])[A-Za-z0-9+/]{64}(?:[A-Za-z0-9+/]{6})?) *(?=[\r\n]|$)"
)
_PGPASS = r":(?:\d{4,5}|\*):[A-Za-z_*][\w*-]*:[A-Za-z_*][\w*.@-]*:"
_SECRET_KIND = r"""kind\\?"?: ?\\?"?Secret\b"""
_DATA = r"""\b(?:data|stringData)\\?"?:(?: ?\{)? *"""
_ENTRY = re.compile(r"""\\?"?[\w.-]+\\?"?: +""")


def _keys(text: str) -> Iterator[Span]:
    done = 0
    for start, end in places(_ARMOUR, text):
        if text.startswith("-----END", start):
            lines = _lines_above(text, done, start)
        elif joined := _ONE_LINE.match(text, end):
            lines = [joined.span()]
        else:
            lines = _lines_below(text, end)
        # A question about a key's format may quote its first and last lines alone.
        if any(_MATERIAL.search(text, *line) for line in lines):
            yield min(lines)[0], max(lines)[1]
        done = end


def _lines_below(text: str, at: int) -> list[Span]:
    lines: list[Span] = []
    at += len(line_from(text, at, 12))
    while at := text.find("\n", at, at + 2) + 1:
        line = line_from(text, at)
        if not (found := _KEY_LINE.fullmatch(line)):
            if last := re.match(r"[A-Za-z0-9+/=]{16,}", line):
                lines.append((at, at + last.end()))
            break
        if found[1]:
            lines.append((at + found.start(1), at + found.end(1)))
            if len(lines) > 1 and len(found[1]) < 16:
                break
        at += len(line)
    return lines


def _lines_above(text: str, floor: int, at: int) -> list[Span]:
    lines: list[Span] = []
    at -= len(line_before(text, at))
    while at > floor:
        line = line_before(text, at - 1)
        at -= len(line) + 1
        if not (found := _KEY_LINE.fullmatch(line)) or not found[1] or (len(lines) > 1 and len(found[1]) < 16):
            if first := re.search(r"(?<=[\"' ])[A-Za-z0-9+/]{64,}$", line.rstrip()):
                lines.append((at + first.start(), at + first.end()))
            break
        lines.append((at + found.start(1), at + found.end(1)))
    return lines


def _key_middles(text: str) -> Iterator[Span]:
    if not re.search(r"-----(?:BEGIN|END) (?![A-Z0-9 ]{0,20}PRIVATE)", text):
        yield from (found.span(1) for found in _FULL_LINE.finditer(text))


def _pgpass(text: str) -> Iterator[Span]:
    done = 0
    for start, end in places(_PGPASS, text):
        if start < done:
            continue
        value, host = value_at(text, end), line_before(text, start)
        is_other = re.search(r"\.(?:py|[jt]sx?|go|rs|rb|java|md|txt|log|json|ya?ml)$", host) or re.fullmatch(
            r"(?::[\da-f]{0,4})+", text[start : value.end]
        )
        if host[-1:].strip() and is_literal(value.text) and not is_other:
            done = whole(text, value).end
            yield value.start, done


def _kubernetes(text: str) -> Iterator[Span]:
    offset = 0
    for document in re.split(r"(?=---\s|apiVersion)", text):
        done = 0
        for _, end in places(_DATA, document) if any(places(_SECRET_KIND, document)) else ():
            for line in indented_below(document, end) if end >= done else ():
                done = line.end
                if entry := _ENTRY.match(line.text):
                    value = whole(document, value_at(document, line.start + entry.end()))
                    if is_literal(value.text):
                        yield offset + value.start, offset + value.end
        offset += len(document)


RULES = (Rule(_ARMOUR, _keys), Rule(_NUMBERED, _key_middles), Rule(_PGPASS, _pgpass), Rule(_SECRET_KIND, _kubernetes))
