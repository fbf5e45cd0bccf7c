"""Where a path that some session used lies in the caller's folder."""

import os


def checkout_of(folder: str) -> str | None:
    """The top of the git worktree that holds a folder."""
    while not os.path.exists(os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return None
    return folder


class Places:
    """A file is the same file in each worktree of a repository."""

    def __init__(self, folder: str) -> None:
        self._folder = os.path.join(folder, "")
        self._top = checkout_of(folder) or folder
        self._tops: dict[str, str] = {}

    def relative(self, path: str, cwd: str | None) -> str | None:
        """None for a path outside the folder."""
        cwd = cwd or self._top
        if cwd not in self._tops:
            # A folder that is gone was most likely a worktree of its own.
            self._tops[cwd] = os.path.join((os.path.isdir(cwd) and checkout_of(cwd)) or cwd, "")
        path = os.path.normpath(os.path.join(cwd, path))
        if path.startswith(self._tops[cwd]):
            path = os.path.join(self._top, path.removeprefix(self._tops[cwd]))
        return path.removeprefix(self._folder) if path.startswith(self._folder) else None
