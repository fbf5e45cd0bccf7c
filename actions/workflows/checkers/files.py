"""Checkers of which files exist."""

import os
from typing import Any

from forge.actions.workflows import patterns
from forge.actions.workflows.checkers.base import Checker, Result, diagnosed, missing, relative
from forge.actions.workflows.values import listed


class OrginFileMustExistChecker(Checker):
    def __init__(self, files: str | list[str] | None = None, file_path: str | list[str] | None = None, **_: Any):
        self.file_path_list = [relative(path) for path in listed(files) + listed(file_path)]
        if not self.file_path_list:
            raise ValueError("the argument `files` or `file_path` is missing")

    def do_check(self, *_: Any, **__: Any) -> Result:
        absent = [path for path in self.file_path_list if not os.path.exists(self.get_path(path))]
        return missing(*absent) if absent else (True, {"message": "The files exist."})


class FilesMustNotExist(Checker):
    def __init__(
        self,
        target_files: str | list[str | list[str]] | None = None,
        file_patterns: str | list[str | list[str]] | None = None,
        **_: Any,
    ) -> None:
        entries = [listed(entry) for entry in listed(target_files) + listed(file_patterns)]
        if not entries or not all(1 <= len(entry) <= 2 for entry in entries):
            raise ValueError("give `target_files` or `file_patterns`: patterns, or pairs of a pattern and a message")
        self.file_maps = {relative(entry[0]): "".join(entry[1:]) for entry in entries}

    def do_check(self, *_: Any, **__: Any) -> Result:
        found = {
            pattern: paths[:20] for pattern in self.file_maps if (paths := patterns.matches(self.workspace, pattern))
        }
        if not found:
            return True, {"message": "None of the files exists."}
        reasons = (
            f"{', '.join(paths)} must not exist. {self.file_maps[each]}".strip() for each, paths in found.items()
        )
        return diagnosed("FORBIDDEN_FILE_EXISTS", " ".join(reasons), "Remove them, then check again.", observed=found)
