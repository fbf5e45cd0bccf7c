"""The sessions that edited a file. A file is the same in each worktree, also in one that is gone."""

import os
import sqlite3
from collections.abc import Iterator
from functools import cache

from forge.config.paths import checkout_of
from forge.events.log.database import column
from forge.events.projects import project_of
from forge.projections.folders import is_within


def editors_of(db: sqlite3.Connection, typed: str, folder: str | None) -> set[int]:
    """A relative path that names nothing here is taken for the end of one, such as a file's name alone."""
    typed = os.path.normpath(os.path.expanduser(typed))
    whole = os.path.normpath(os.path.join(folder or "/", typed))
    top = _top_of(db, whole, folder)
    inner = os.path.relpath(whole, top) if top else "."
    project = project_of(os.path.realpath(checkout_of(whole) or folder or "/"))
    ending = whole if inner == "." else f"/{inner}"

    @cache
    def is_top(root: str, cwd: str | None) -> bool:
        if root in (top, ""):  # A session that names no folder has relative paths.
            return root == top or not cwd or inner == "."
        if os.path.isdir(root):
            return checkout_of(root) == root and project_of(os.path.realpath(root)) == project
        return is_within(cwd, root) or any("worktree" in name for name in root.split("/")[-2:])

    found: set[int] = set()
    for key, path, cwd in _edits(db, ending):
        if key not in found and any(is_top(root, cwd) for root in _roots(path, ending)):
            found.add(key)
    if found or os.path.isabs(typed) or (folder and os.path.lexists(whole)):
        return found
    return {key for key, _, _ in _edits(db, f"/{typed}")}


def _top_of(db: sqlite3.Connection, path: str, folder: str | None) -> str | None:
    """A worktree that is gone is known by the sessions that began in it."""
    began = column(db, "SELECT DISTINCT cwd FROM view_sessions WHERE instr(?, cwd || '/') = 1", path)
    top = checkout_of(path) or (folder if folder and is_within(path, folder) else None)
    gone = [each for each in began if not os.path.isdir(each) and (not top or "worktree" in each.removeprefix(top))]
    return max(gone, key=len, default=top)


def _edits(db: sqlite3.Connection, ending: str) -> list[tuple[int, str, str | None]]:
    """Of the paths that end so, or lie below one that does."""
    sql = """SELECT session, value, cwd FROM view_made CROSS JOIN view_sessions USING (session)
             WHERE kind = 'edit' AND instr('/' || value || '/', ? || '/')"""
    return db.execute(sql, (ending,)).fetchall()


def _roots(path: str, ending: str) -> Iterator[str]:
    path, at = f"/{path.lstrip('/')}/", -1
    while (at := path.find(f"{ending}/", at + 1)) >= 0:
        yield path[:at]
