"""Paths as people and agents write them, and the files that they mean."""

import os
import re
from collections.abc import Iterable

_URL = r"\w{2,20}://\S+"
_WORD = r"[\w./~@+-]+"
_FILE = (
    r"(?i).*/.*\.\w+|.*\w\.(?:py|[cm]?[jt]sx?|go|rs|java|kt|rb|php|c|h|cc|cpp|cs|swift|vue|sh|sql|md|toml|ya?ml|json)"
)
_MOST_CHARS = 300


def split_paths(text: str) -> tuple[list[str], str]:
    """The files that a text names, and the text without them and its URLs."""
    found: list[str] = []

    def take(match: re.Match[str]) -> str:
        word = match[0].rstrip(".")
        if len(word) > _MOST_CHARS or not (word.startswith(".env") or re.fullmatch(_FILE, word)):
            return match[0]
        found.append(os.path.normpath(word))
        return " "

    rest = re.sub(_WORD, take, re.sub(_URL, " ", text.replace("file://", ""), flags=re.A), flags=re.A)
    return list(dict.fromkeys(found)), rest


def meant(written: str, files: Iterable[str]) -> list[str]:
    """Of some relative paths, the longest that ends the written one, or else all that the written one ends."""
    files = list(files)
    if ends := [file for file in files if f"/{written}".endswith(f"/{file}")]:
        return [max(ends, key=len)]
    return [file for file in files if file.endswith(f"/{written}")]
