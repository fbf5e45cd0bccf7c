"""Lines, tables and times. Recorded text must not be able to drive the terminal, so it passes through `inert`."""

from __future__ import annotations

import os
import re
import sys
from datetime import datetime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import TextIO

_GAP = "  "
_NARROWEST_TEXT = 8
WHOLE_NAME = 64
# Control characters but tab and newline, marks that reorder text, and bytes that were not UTF-8.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Figure(str):
    """A number that is already worded, which a table aligns as it does others."""


def say(text: str, hang: int = 0) -> None:
    """In a terminal, long lines break between words, and go on `hang` columns further in."""
    print(_wrapped(text, sys.stdout, hang))


def aside(text: str) -> None:
    print(_wrapped(text, sys.stderr, 0), file=sys.stderr)


def warn(warnings: Iterable[str], label: str = "Warning") -> None:
    for warning in warnings:
        say(f"{label}: {warning}")


def verbatim(text: str) -> None:
    """For commands and documents, which must survive being copied."""
    print(inert(text))


def one_line(text: str) -> None:
    """Cut to the terminal's width, and shown at once, since the next may be long in coming."""
    print(_cut(inert(text), room) if (room := _width(sys.stdout)) else inert(text), flush=True)


def _wrapped(text: str, stream: TextIO, hang: int) -> str:
    if not stream.isatty() or not (room := _width(stream)):
        return inert(text)
    lines = []
    for line in inert(text).split("\n"):
        indent = " " * (len(line) - len(line.lstrip(" ")) + hang)
        lines.append("")
        for word in re.findall(r" *(?:`[^`]*`|[^ ])+", line.rstrip(" ")):  # A command in backticks stays whole.
            if lines[-1] and len(lines[-1]) + len(word) > room:
                lines.append(indent + word.lstrip(" "))
            else:
                lines[-1] += word
    return "\n".join(lines)


def is_screen() -> bool:
    """Whether stdout is a terminal that knows escape sequences."""
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def bold(text: str) -> str:
    return f"\x1b[1m{text}\x1b[0m" if is_screen() and not os.environ.get("NO_COLOR") else text


def indented(text: str, by: int = 2) -> str:
    return "\n".join(" " * by + line for line in text.splitlines())


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def local_time(moment: str | None) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}" if moment else ""


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], id_width: int | None = None) -> None:
    """Numbers align right. If room is short, the widest texts give way.

    With `id_width`, the first column is for copying: it gives way before the others, but only down to that width.
    """
    from rich.cells import cell_len

    given = list(rows)
    cells = [list(headings), *([_cell(value) for value in row] for row in given)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    numeric = [any(isinstance(row[index], int | Figure) for row in given) for index in range(len(headings))]
    if room := _width(sys.stdout):
        for_cells = room - len(_GAP) * (len(widths) - 1)
        if id_width:
            widths[0] = min(widths[0], max(id_width, for_cells - sum(widths[1:])))
        widths = _narrowed(widths, [numeric[0] or bool(id_width), *numeric[1:]], for_cells)
    lines = []
    for row in cells:
        padded = []
        for text, width, right in zip(map(_cut, row, widths), widths, numeric, strict=True):
            gap = " " * (width - cell_len(text))
            padded.append(gap + text if right else text + gap)
        lines.append(_cut(_GAP.join(padded).rstrip(), room))
    print(bold(lines[0]), *lines[1:], sep="\n")


def _width(stream: TextIO) -> int:
    """0 for a pipe, which gets whole lines unless COLUMNS is set."""
    if (columns := os.environ.get("COLUMNS", "")).isdecimal():
        return int(columns)
    return os.get_terminal_size(stream.fileno()).columns if stream.isatty() else 0


def _narrowed(widths: list[int], fixed: list[bool], room: int) -> list[int]:
    for most in range(min(max(widths), room), _NARROWEST_TEXT, -1):
        narrowed = [width if whole else min(width, most) for width, whole in zip(widths, fixed, strict=True)]
        if sum(narrowed) <= room:
            return narrowed
    return [width if whole else min(width, _NARROWEST_TEXT) for width, whole in zip(widths, fixed, strict=True)]


def _cut(text: str, width: int) -> str:
    from rich.cells import cell_len, set_cell_size

    return set_cell_size(text, width - 1).rstrip() + "…" if 0 < width < cell_len(text) else text


def _cell(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else " ".join(inert(str(value or "")).split())


def inert(text: str) -> str:
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))
