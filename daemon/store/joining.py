"""Gives the sessions of a folder that is gone the project of its repository, in the views alone.

What a team shares and what is excluded go by the log, which this leaves as it is.
"""

import os
import sqlite3
from pathlib import Path

from forge.config.git import repository_at
from forge.events.log.database import scalar
from forge.events.projects import git_folder, project_of
from forge.projections.repositories.joins import Evidence

# A clue changes nothing if another session of its place has it, and a commit counts only if two places have it.
_MATTERS = """SELECT 1 FROM fold_stirred AS stirred WHERE NOT EXISTS (
        SELECT 1 FROM view_clues WHERE (kind, value, place) = (stirred.kind, stirred.value, stirred.place)
        AND session NOT IN (SELECT session FROM fold_stirred))
    AND (kind != 'commit' OR EXISTS (
        SELECT 1 FROM view_clues WHERE kind = 'commit' AND value = stirred.value AND place != stirred.place))"""
_CLUES = """SELECT DISTINCT kind, value, place FROM view_clues WHERE kind < 'commit' OR kind > 'commit'
    UNION ALL SELECT DISTINCT kind, value, place FROM view_clues WHERE kind = 'commit' AND value IN (
        SELECT value FROM view_clues WHERE kind = 'commit' GROUP BY value HAVING min(place) != max(place))"""
_APPLY = """UPDATE view_sessions SET project = coalesce(joined, place), joined_by = remote
    FROM (SELECT session AS of, place, joined, remote FROM view_clues LEFT JOIN fold_joins USING (place)
          WHERE {} AND key GLOB 'start *')
    WHERE session = of AND (project, joined_by) IS NOT (coalesce(joined, place), remote)"""


def join(db: sqlite3.Connection) -> None:
    if not scalar(db, "SELECT 1 FROM fold_stirred"):
        return
    sessions = "session IN (SELECT session FROM fold_stirred)"
    if scalar(db, _MATTERS):
        joins = Evidence(db.execute(_CLUES), _is_there).joins()
        db.execute("DELETE FROM fold_joins")
        db.executemany("INSERT INTO fold_joins VALUES (?, ?, ?)", [(place, *each) for place, each in joins.items()])
        sessions = "kind = 'start'"
    db.execute(_APPLY.format(sessions))
    db.execute("DELETE FROM fold_stirred")


def _is_there(place: str) -> bool:
    """A removed worktree often leaves its folder, or another takes its path. Below dotfiles, git speaks of those."""
    if not os.path.exists(place):
        return False
    if git_folder(place):
        return project_of(place) == place
    return os.path.isdir(place) and bool(repository_at(Path.home()))
