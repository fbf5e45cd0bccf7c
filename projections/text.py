"""Shortening text for display."""


def preview(text: str, most: int = 100) -> str:
    line = " ".join(text[: most * 4].split())
    return line if len(line) <= most else line[: most - 1] + "…"


def clipped(text: str, head: int, tail: int = 0) -> str:
    text = text.strip()
    if len(text) <= head + tail + 30:
        return text
    return f"{text[:head]} [… {len(text) - head - tail} characters …] {text[len(text) - tail :]}".rstrip()
