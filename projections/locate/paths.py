"""Paths as people and agents write them, and the files that they mean."""

import os
import re
from collections.abc import Iterable

from forge.config.paths import checkout_of
from forge.events.projects import project_of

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


class Places:
    """Where a path that some session used lies in the caller's folder. A file is the same in each worktree."""

    def __init__(self, folder: str) -> None:
        self._folder = os.path.join(folder, "")
        self._top = checkout_of(folder) or folder
        self._project = project_of(os.path.realpath(folder))
        self._tops: dict[str, str] = {}

    def relative(self, path: str, cwd: str | None) -> str | None:
        """None for a path outside the folder."""
        cwd = cwd or self._top
        if cwd not in self._tops:
            self._tops[cwd] = os.path.join(self._counterpart_of_top(cwd), "")
        path = os.path.normpath(os.path.join(cwd, path))
        if path.startswith(self._tops[cwd]):
            path = os.path.join(self._top, path.removeprefix(self._tops[cwd]))
        return path.removeprefix(self._folder) if path.startswith(self._folder) else None

    def _counterpart_of_top(self, cwd: str) -> str:
        if not os.path.isdir(cwd):
            return cwd  # A folder that is gone was most likely a worktree of its own.
        return (checkout_of(cwd) or cwd) if project_of(os.path.realpath(cwd)) == self._project else self._top
