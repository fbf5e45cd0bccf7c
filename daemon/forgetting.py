"""Which sessions a `forget` covers."""

import sqlite3
from functools import partial

from forge.config.errors import ForgeError
from forge.daemon.store.store import Store
from forge.events.log.database import as_list, column
from forge.events.log.erase import with_subagents
from forge.events.model import Data, Millis
from forge.events.protocol import Params
from forge.projections import scope


class ForgetParams(Params):
    session: str | None = None
    project: str | None = None
    before: Millis | None = None
    yes: bool = False  # without it, the reply only says what would be forgotten


async def forget(store: Store, params: ForgetParams) -> Data:
    if sum(choice is not None for choice in (params.session, params.project, params.before)) != 1:
        raise ForgeError("invalid_params", "give exactly one of `session`, `project` and `before`")
    await store.views_ready()
    keys, names = await store.read(partial(_covered, params))
    if params.yes and keys:
        await store.forget(keys)
    return {"forgotten": params.yes, "sessions": names}


def _covered(params: ForgetParams, db: sqlite3.Connection) -> tuple[list[int], list[str]]:
    if params.session is not None:
        chosen = [scope.named(db, params.session).key]
    elif params.project is not None:
        sql = f"SELECT session FROM view_sessions WHERE {scope.IN_PROJECT}"
        chosen = [key for (key,) in db.execute(sql, scope.project_values(params.project))]
    else:
        # A subagent goes with its parent, so an early one of a session that is still in use stays.
        sql = """SELECT session FROM view_sessions WHERE last_at < ?
                 AND NOT EXISTS (SELECT 1 FROM sessions WHERE id = parent AND NOT forgotten)"""
        chosen = column(db, sql, params.before)
    keys = with_subagents(db, chosen)
    sql = "SELECT id FROM sessions WHERE key IN (SELECT value FROM json_each(?)) ORDER BY id"
    return keys, column(db, sql, as_list(keys))
