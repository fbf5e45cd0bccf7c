"""Lines, tables and times."""

import sys
from collections.abc import Iterable, Sequence
from datetime import datetime

from forge.cli.display.escape import inert


def say(text: str) -> None:
    print(inert(text))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def local_time(moment: str | None) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}" if moment else ""


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Numbers align right. In a terminal, the last column gives way to fit the width."""
    from rich.cells import cell_len
    from rich.console import Console
    from rich.text import Text

    given = list(rows)
    cells = [list(headings), *([_cell(value) for value in row] for row in given)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    numeric = [isinstance(value, int) for value in given[0]]
    console = Console()
    for index, row in enumerate(cells):
        padded = []
        for text, width, right in zip(row, widths, numeric, strict=True):
            gap = " " * (width - cell_len(text))
            padded.append(gap + text if right else text + gap)
        line = "  ".join(padded).rstrip()
        if sys.stdout.isatty():
            console.print(Text(line, style="" if index else "bold"), no_wrap=True, overflow="ellipsis")
        else:
            print(line)


def _cell(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else " ".join(inert(str(value or "")).split())
