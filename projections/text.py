"""Shortening text for display."""

import json
import re

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def preview(text: str, most: int = 100) -> str:
    line = " ".join(text[: most * 4].split())
    return line if len(line) <= most else line[: most - 1] + "…"


def clipped(text: str, head: int, tail: int = 0) -> str:
    text = text.strip()
    if len(text) <= head + tail + 30:
        return text
    return f"{text[:head]} [… {len(text) - head - tail} characters …] {text[len(text) - tail :]}".rstrip()


def quoted(text: str, most_bytes: int) -> str:
    """Recorded text as an agent is given it: on one line, in quotes, and bounded."""
    most = most_bytes
    while len((text_in_quotes := json.dumps(preview(text, most), ensure_ascii=False)).encode()) > most_bytes + 4:
        most = most * 4 // 5
    return text_in_quotes


def without_colour(output: str) -> str:
    return _COLOUR.sub("", output) if "\x1b" in output else output
