"""Shortening, quoting and filling in text."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

PLACEHOLDER = re.compile(r"\{(\w+)\}")
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_SHELL_WORD = re.compile(r"""(?:\\.|"[^"]*"?|'[^']*'?|\S)+""")
_CUT_PATH = re.compile(r"(?<= )\S*/\S*…$")
# Any `<` but those of comparisons, arrows and redirections.
_TAG = re.compile(r"<(?![\d=(<&']|-+ [^<>]*$| +[^ /<>][^<>]*$)")


def preview(text: str, most: int = 100) -> str:
    line = " ".join(text[: most * 4].split())
    return line if len(line) <= most else line[: most - 1] + "…"


def clipped(text: str, head: int, tail: int = 0) -> str:
    text = text.strip()
    if len(text) <= head + tail + 30:
        return text
    return f"{text[:head]} [… {len(text) - head - tail} characters …] {text[len(text) - tail :]}".rstrip()


def quoted(text: str, most_bytes: int) -> str:
    """Recorded text as an agent is given it: on one line, in quotes, bounded, and with no tag that a host may use."""
    return _fitted(lambda most: _CUT_PATH.sub("…", preview(text, most)), most_bytes)


def quoted_command(command: str, most_bytes: int) -> str:
    line = " ".join(command.split())
    return _fitted(lambda most: line if len(line) <= most else f"{whole_words(line, most - 2)} …".lstrip(), most_bytes)


def whole_words(command: str, most: int) -> str:
    """Its start. A part of a path would name another file, so the cut is between two of the shell's words."""
    ends = [word.end() for word in _SHELL_WORD.finditer(command[: most + 1]) if word.end() <= most]
    return command[: max(ends, default=0)]


def without_tags(text: str) -> str:
    return _TAG.sub(r"\\u003c", text)


def _fitted(shortened: Callable[[int], str], most_bytes: int) -> str:
    most = most_bytes
    while len((in_quotes := without_tags(json.dumps(shortened(most), ensure_ascii=False))).encode()) > most_bytes + 4:
        most = most * 4 // 5
    return in_quotes


def without_colour(output: str) -> str:
    return _COLOUR.sub("", output) if "\x1b" in output else output


def map_texts(value: Any, change: Callable[[str], Any], keys: bool = False) -> Any:
    if isinstance(value, dict):
        return {change(key) if keys else key: map_texts(each, change, keys) for key, each in value.items()}
    if isinstance(value, list):
        return [map_texts(each, change, keys) for each in value]
    return change(value) if isinstance(value, str) else value


def filled(text: str, fills: Mapping[str, object]) -> str:
    """With `{NAME}` replaced where there is such a name."""
    return PLACEHOLDER.sub(lambda found: str(fills.get(found[1], found[0])), text) if fills else text
