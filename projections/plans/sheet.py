"""A Markdown file as lines. Lines that are not edited come back byte for byte."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from forge.config.errors import ForgeError

MAX_LINES = 100_000
_FENCE = re.compile(r" {0,3}(`{3,}+(?!.*`)|~{3,})")
_SEPARATOR = re.compile(r"\s*\|(\s*+:?-++:?\s*+\|?)++\s*$")
_BAR = re.compile(r"(?<!\\)\|")


class Table(NamedTuple):
    headings: list[str]
    separator: int
    rows: range


class Sheet:
    """Edits name a line of the original, so one edit never moves another's place."""

    def __init__(self, text: str) -> None:
        self._bom = "\ufeff" * text.startswith("\ufeff")
        pieces = re.split(r"(\r\n|\n|\r)", text.removeprefix(self._bom), maxsplit=MAX_LINES + 1)
        if len(pieces) // 2 > MAX_LINES:
            raise ForgeError("plan_too_large", f"a plan's file has at most {MAX_LINES:,} lines", "Split it.")
        self.lines, self._ends = pieces[::2], [*pieces[1::2], ""]
        self._replaced: dict[int, list[str]] = {}
        self._before: dict[int, list[str]] = {}
        self._after: dict[int, list[str]] = {}

    def replace(self, index: int, *lines: str) -> None:
        self._replaced[index] = list(lines)

    def add_before(self, index: int, *lines: str) -> None:
        self._before.setdefault(index, []).extend(lines)

    def add_after(self, index: int, *lines: str) -> None:
        self._after.setdefault(index, []).extend(lines)

    def text(self) -> str:
        parts = [line + end for line, end in zip(self.lines, self._ends, strict=True)]
        for index in {*self._replaced, *self._before, *self._after}:
            own = self._replaced.get(index, [self.lines[index]])
            lines, end = [*self._before.get(index, ()), *own, *self._after.get(index, ())], self._ends[index]
            parts[index] = (end or self._ends[0] or "\n").join(lines) + end if lines else ""
        return self._bom + "".join(parts)

    def find(self, pattern: str, within: Iterable[int] | None = None) -> Iterator[tuple[int, re.Match[str]]]:
        """The lines that start with the pattern, in any case. By default only prose is searched."""
        match = re.compile(pattern, re.I).match
        for index in self.prose if within is None else within:
            if found := match(self.lines[index]):
                yield index, found

    def first(self, pattern: str, within: Iterable[int] | None = None) -> int | None:
        return next((index for index, _ in self.find(pattern, within)), None)

    def last_filled(self, before: int | None = None) -> int:
        """The last line with any text."""
        indexes = range(len(self.lines) if before is None else before)
        return self.first(r"\s*\S", reversed(indexes)) or 0

    @cached_property
    def prose(self) -> list[int]:
        """The lines outside code fences and comments. One that is never closed hides nothing."""
        kept: list[int] = []
        hidden: list[int] = []
        closing = ""
        for index, line in enumerate(self.lines):
            if closing:
                hidden.append(index)
                if _closes(line.strip(), closing):
                    closing, hidden = "", []
            elif fence := _FENCE.match(line):
                closing = fence[1]
            elif line.lstrip(" ").startswith("<!--") and "-->" not in line:
                closing = "-->"
            else:
                kept.append(index)
        return kept + hidden

    @cached_property
    def tables(self) -> list[Table]:
        found = []
        end = 0
        for index in self.prose:
            if index > end and "|" in self.lines[index - 1] and _SEPARATOR.match(self.lines[index]):
                end = index + 1
                while end < len(self.lines) and self.lines[end].lstrip().startswith("|"):
                    end += 1
                headings = [cell.strip(" *").lower() for cell in cells(self.lines[index - 1])]
                found.append(Table(headings, index, range(index + 1, end)))
        return found


def _closes(line: str, closing: str) -> bool:
    if closing == "-->":
        return closing in line and "LIVE_STATUS" not in line
    return line.startswith(closing) and not line.strip(closing[0])


def cells(line: str) -> list[str]:
    """With their padding."""
    return _BAR.split(line.strip().removeprefix("|").removesuffix("|"))


def table_row(values: Iterable[str]) -> str:
    return "| " + " | ".join(escaped(value) or "-" for value in values) + " |"


def escaped(text: str) -> str:
    """Text that can end neither a table cell nor its line, and opens no tag or link."""
    return re.sub(r"[\\|<\[\]]", r"\\\g<0>", one_line(text))


def one_line(text: str) -> str:
    return " ".join(re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", text).split())
