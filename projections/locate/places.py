"""Where a path that some session used lies in the caller's folder."""

import os

from forge.config.paths import checkout_of
from forge.events.projects import project_of


class Places:
    """A file is the same file in each worktree of a repository."""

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
