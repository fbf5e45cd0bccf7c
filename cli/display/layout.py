"""Lines, tables and times."""

from __future__ import annotations

import os
import sys
from datetime import datetime

from forge.cli.display.escape import inert

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

_GAP = "  "
_NARROWEST_TEXT = 8


def say(text: str) -> None:
    print(inert(text))


def is_screen() -> bool:
    """Whether stdout is a terminal that knows escape sequences."""
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def bold(text: str) -> str:
    return f"\x1b[1m{text}\x1b[0m" if is_screen() and not os.environ.get("NO_COLOR") else text


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def local_time(moment: str | None) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}" if moment else ""


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("\n".join(table_lines(headings, rows)))


def table_lines(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """Numbers align right. Where the width is limited, the widest texts give way."""
    from rich.cells import cell_len

    given = list(rows)
    cells = [list(headings), *([_cell(value) for value in row] for row in given)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    numeric = [any(isinstance(row[index], int) for row in given) for index in range(len(headings))]
    if room := _width():
        widths = _narrowed(widths, numeric, room - len(_GAP) * (len(widths) - 1))
    lines = []
    for row in cells:
        padded = []
        for text, width, right in zip(map(_cut, row, widths), widths, numeric, strict=True):
            gap = " " * (width - cell_len(text))
            padded.append(gap + text if right else text + gap)
        lines.append(_cut(_GAP.join(padded).rstrip(), room))
    return [bold(lines[0]), *lines[1:]]


def _width() -> int:
    """0 for a pipe, which gets whole lines unless COLUMNS is set."""
    if (columns := os.environ.get("COLUMNS", "")).isdecimal():
        return int(columns)
    return os.get_terminal_size().columns if sys.stdout.isatty() else 0


def _narrowed(widths: list[int], numeric: list[bool], room: int) -> list[int]:
    for most in range(min(max(widths), room), _NARROWEST_TEXT, -1):
        narrowed = [width if whole else min(width, most) for width, whole in zip(widths, numeric, strict=True)]
        if sum(narrowed) <= room:
            return narrowed
    return [width if whole else min(width, _NARROWEST_TEXT) for width, whole in zip(widths, numeric, strict=True)]


def _cut(text: str, width: int) -> str:
    from rich.cells import cell_len, set_cell_size

    return set_cell_size(text, width - 1).rstrip() + "…" if 0 < width < cell_len(text) else text


def _cell(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else " ".join(inert(str(value or "")).split())
