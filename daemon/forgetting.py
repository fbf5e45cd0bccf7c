"""Which sessions a `forget` covers."""

import os
import sqlite3
from functools import partial

from forge.config.errors import ForgeError
from forge.daemon.store.store import Store
from forge.events.log.database import as_list, column
from forge.events.model import Data, Millis
from forge.events.protocol import Params
from forge.projections import scope
from forge.projections.engine import forks


class ForgetParams(Params):
    session: str | None = None
    project: str | None = None
    before: Millis | None = None
    yes: bool = False  # without it, the reply only says what would be forgotten


async def forget(store: Store, params: ForgetParams) -> Data:
    if sum(choice is not None for choice in (params.session, params.project, params.before)) != 1:
        raise ForgeError("invalid_params", "give exactly one of `session`, `project` and `before`")
    keys, names = await store.read_views(partial(_named, params))
    if params.yes and keys:
        await store.forget(keys)
    return {"forgotten": params.yes, "sessions": names}


def _named(params: ForgetParams, db: sqlite3.Connection) -> tuple[list[int], list[str]]:
    keys = covered(params, db)
    sql = "SELECT id FROM sessions WHERE key IN (SELECT value FROM json_each(?)) ORDER BY id"
    return keys, column(db, sql, as_list(keys))


def covered(params: ForgetParams, db: sqlite3.Connection) -> list[int]:
    if params.session is not None:
        chosen = [scope.named(db, params.session).key]
    elif params.project is not None:
        chosen = _in_folder(db, params.project)
    else:
        # A subagent goes with its parent, so an early one of a session that is still in use stays.
        sql = """SELECT session FROM view_sessions WHERE last_at < ?
                 AND NOT EXISTS (SELECT 1 FROM sessions WHERE id = parent AND NOT forgotten)"""
        chosen = column(db, sql, params.before)
    return _with_subagents(db, chosen)


def _in_folder(db: sqlite3.Connection, folder: str) -> list[int]:
    """The sessions that started in or below the folder; for a repository's root, also those of its worktrees."""
    below = {os.path.join(each, "") for each in (folder, os.path.realpath(folder))}
    started = db.execute("SELECT session, cwd FROM view_sessions WHERE cwd IS NOT NULL")
    chosen = [key for key, cwd in started if os.path.join(cwd, "").startswith(tuple(below))]
    if os.path.exists(os.path.join(folder, ".git")):
        sql = f"SELECT session FROM view_sessions WHERE {scope.IN_PROJECT} OR {scope.TEAMMATES}"
        chosen += [key for (key,) in db.execute(sql, scope.project_values(folder))]
    return chosen


def _with_subagents(db: sqlite3.Connection, sessions: list[int]) -> list[int]:
    owners, covered = forks.shared_subagents(db), list(dict.fromkeys(sessions))
    seen = set(covered)
    # An id names one session on each machine, and one transcript everywhere.
    sql = """SELECT child.key, parent FROM sessions AS above JOIN subagents ON parent = above.id
             JOIN sessions AS child ON child.key = session WHERE above.key = ? AND NOT child.forgotten
             AND (child.origin = above.origin
                  OR EXISTS (SELECT 1 FROM streams WHERE streams.session = child.key AND part IS NOT NULL))"""
    for session in covered:
        for child, parent in db.execute(sql, (session,)).fetchall():
            if owners.get(child, parent) == parent and child not in seen:
                seen.add(child)
                covered.append(child)
    return covered
