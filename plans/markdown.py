"""A Markdown file as lines. Lines that are not edited come back byte for byte."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from forge.config.errors import ForgeError

if TYPE_CHECKING:
    from markdown_it.token import Token

MAX_LINES = 100_000
_BLOCK_MARK = re.compile("```|~~~|<!--|-->")
_MARKER = re.compile(r"<!-- *LIVE_STATUS_\w+ *-->")
_SEPARATOR = r"\s*\|(\s*+:?-++:?\s*+\|?)++\s*$"
_BAR = re.compile(r"(?<!\\)\|")


class Table(NamedTuple):
    headings: list[str]
    separator: int
    rows: range


class Document:
    """Edits name a line of the original, so one edit never moves another's place."""

    def __init__(self, text: str) -> None:
        self._bom = "\ufeff" * text.startswith("\ufeff")
        split = re.split(r"(\r\n|\n|\r)", text.removeprefix(self._bom), maxsplit=MAX_LINES + 1)
        if len(split) // 2 > MAX_LINES:
            raise ForgeError("plan_too_large", f"a plan's file has at most {MAX_LINES:,} lines", "Split it.")
        self.lines, self._ends = split[::2], [*split[1::2], ""]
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
        for index in range(len(self.lines)) if within is None else within:
            if (found := match(self.lines[index])) and (within is not None or self.is_prose(index)):
                yield index, found

    def first(self, pattern: str, within: Iterable[int] | None = None) -> int | None:
        return next((index for index, _ in self.find(pattern, within)), None)

    def last_filled(self, before: int | None = None) -> int:
        """The last line with any text."""
        indexes = range(len(self.lines) if before is None else before)
        return self.first(r"\s*\S", reversed(indexes)) or 0

    def is_prose(self, index: int) -> bool:
        """Outside code fences and comments. Ask it last: loading the parser takes as long as all of `plan validate`."""
        return index not in self._marked or index not in self._hidden

    @cached_property
    def _marked(self) -> range:
        """From the first to the last line that could open or close a fence or a comment."""
        lines = enumerate(self.lines)
        marks = [index for index, line in lines if _BLOCK_MARK.search(line) and not _MARKER.fullmatch(line)]
        return range(marks[0], marks[-1] + 1) if marks else range(0)

    @cached_property
    def _hidden(self) -> set[int]:
        from markdown_it import MarkdownIt

        # forge's own markers must not close a comment that someone left open.
        text = _MARKER.sub("", "\n".join(self.lines[: self._marked.stop])) + "\n"
        parser = MarkdownIt().disable(["reference", "lheading"])
        parser.block.parse(text, parser, {}, blocks := _Blocks())
        return {index for block in blocks if self._hides(block) for index in range(*block.map or (0,))}

    def _hides(self, block: "Token") -> bool:
        """A block that was left open hides nothing, or a slip would hide tasks."""
        first, *rest = self.lines[slice(*block.map or (0,))]
        if not rest or (first.startswith("  ") and any(line[:1].strip() for line in rest)):
            return False
        if block.type == "fence":
            return block.content.count("\n") < len(rest)
        return block.content.lstrip().startswith("<!--") and "-->" in block.content

    @cached_property
    def tables(self) -> list[Table]:
        found = []
        end = 0
        for index, _ in self.find(_SEPARATOR):
            if index > end and "|" in self.lines[index - 1]:
                end = index + 1
                while end < len(self.lines) and self.lines[end].lstrip().startswith("|"):
                    end += 1
                headings = [cell.strip(" *").lower() for cell in cells(self.lines[index - 1])]
                found.append(Table(headings, index, range(index + 1, end)))
        return found


class _Blocks(list["Token"]):
    """Takes the parser's tokens and keeps few, since those of a whole file could fill the daemon's memory."""

    def append(self, token: "Token") -> None:
        if token.type in ("fence", "html_block"):
            super().append(token)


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
