"""Checkers of Markdown documents."""

import os
import re
from itertools import pairwise
from pathlib import Path
from typing import Any

from forge.actions.workflows.checkers.base import Checker, Result, diagnosed, missing, relative
from forge.actions.workflows.checkers.batches import BatchFileProcess
from forge.actions.workflows.values import listed

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?=[\w-]+:).*?\n(?:---|\.\.\.)[ \t]*$", re.S | re.M)
_REFERENCE = re.compile(r"<ref_file>([^<]*)</ref_file>")
_LINES = re.compile(r"(\d{1,15})-(\d{1,15})")
_CJK = r"\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
_WORD = re.compile(rf"[{_CJK}]|[^\W_{_CJK}]+(?:['’_-][^\W_{_CJK}]+)*")


def _text(checker: Checker, path: str) -> str | None:
    file = Path(checker.get_path(path))
    return file.read_text("utf-8-sig", "replace") if file.is_file() else None


def _headings(text: str) -> list[tuple[int, str]]:
    """Each one's level and title. To CommonMark, YAML front matter would be an underlined heading."""
    from markdown_it import MarkdownIt  # Validation loads this module too, and reads no document.

    tokens = MarkdownIt().enable("table").disable("inline").parse(_FRONT_MATTER.sub("", text))
    opened = (pair for pair in pairwise(tokens) if pair[0].type == "heading_open" and pair[1].content)
    return [(int(heading.tag[1]), " ".join(title.content.split())) for heading, title in opened]


def _lacking(path: str, headings: list[str]) -> Result:
    error = f"{path} lacks these headings: {', '.join(headings)}."
    next_action = f"Add them to {path}, then check again."
    return diagnosed("REQUIRED_SECTION_MISSING", error, next_action, artifact=path, expected={"headings": headings})


def _follows(checker: Checker, path: str, template: str, levels: list[int]) -> Result:
    text, model = _text(checker, path), _text(checker, template)
    if text is None or model is None:
        return missing(path if text is None else template)
    present = _headings(text)
    if absent := [
        f"{'#' * level} {title}"
        for level, title in _headings(model)
        if level in levels and not any(level == depth and title in each for depth, each in present)
    ]:
        return _lacking(path, absent)
    if wrong := [each for each in _REFERENCE.findall(text) if not _is_reference(checker, each.strip())]:
        error = f"{path} refers to what does not exist: {', '.join(wrong[:20])}."
        next_action = "Make each <ref_file> a file's relative path, with or without :FIRST-LAST, then check again."
        return diagnosed("INVALID_FILE_REFERENCE", error, next_action, artifact=path)
    return True, {"message": f"{path} has the headings of {template}."}


def _is_reference(checker: Checker, reference: str) -> bool:
    path, colon, rest = reference.partition(":")
    if colon and not ((lines := _LINES.fullmatch(rest)) and 0 < int(lines[1]) <= int(lines[2])):
        return False
    return not os.path.isabs(path) and os.path.isfile(checker.get_path(path))


class MarkDownHeadChecker(Checker):
    def __init__(self, file_path: str, template_file: str, header_levels: int | list[int], **_: Any) -> None:
        self.file_path, self.template_file = relative(file_path), relative(template_file)
        self.header_levels = listed(header_levels)

    def do_check(self, *_: Any, **__: Any) -> Result:
        return _follows(self, self.file_path, self.template_file, self.header_levels)


class BatchMarkDownHeadChecker(BatchFileProcess):
    def __init__(
        self,
        name: str,
        file_pattern: str | list[str],
        template_file: str,
        header_levels: int | list[int],
        mini_inputs: int = 1,
        **_: Any,
    ) -> None:
        super().__init__(name, file_pattern, mini_inputs=mini_inputs)
        self.template_file, self.header_levels = relative(template_file), listed(header_levels)

    def do_one_file_check(self, file_path: str) -> Result:
        return _follows(self, file_path, self.template_file, self.header_levels)


class MarkdownFileChecker(Checker):
    def __init__(
        self, file_path: str, required_sections: str | list[str] | None = None, min_word_count: int = 0, **_: Any
    ) -> None:
        self.file_path, self.required_sections = relative(file_path), listed(required_sections)
        self.min_word_count = min_word_count

    def do_check(self, *_: Any, **__: Any) -> Result:
        path, least = self.file_path, self.min_word_count
        if (text := _text(self, path)) is None:
            return missing(path)
        present = [f"{'#' * level} {title}" for level, title in _headings(text)]
        wanted = {section: " ".join(section.split()) for section in self.required_sections}
        if absent := [section for section, words in wanted.items() if not any(words in each for each in present)]:
            return _lacking(path, absent)
        if (words := len(_WORD.findall(text))) < least:
            error, next_action = f"{path} has {words} of the {least} words it needs.", "Add to it, then check again."
            counts = {"observed": {"word_count": words}, "expected": {"min_word_count": least}}
            return diagnosed("FILE_CONTENT_TOO_SHORT", error, next_action, artifact=path, **counts)
        return True, {"message": f"{path} is complete.", "word_count": words}


class UnityChipCheckerMarkdownFileFormat(Checker):
    def __init__(self, markdown_file_list: str | list[str], no_line_break: bool = False, **_: Any) -> None:
        self.markdown_file_list = [relative(path) for path in listed(markdown_file_list)]

    def do_check(self, *_: Any, **__: Any) -> Result:
        for path in self.markdown_file_list:
            if (text := _text(self, path)) is None:
                return missing(path)
            if (offset := text.find("\\n")) >= 0:
                place = f"{path}:{text.count(chr(10), 0, offset) + 1}"
                next_action = "Put a line break in its place, then check again."
                error = f"{place} has a literal \\n."
                return diagnosed("LITERAL_LINE_BREAK", error, next_action, artifact=path, location=place)
        return True, {"message": "The files are well formed."}
