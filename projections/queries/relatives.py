"""The sessions that one is related to, as far as they are in the log."""

from typing import TypedDict

from forge.events.operation import operation
from forge.projections import scope
from forge.projections.query import Context, Session, SessionParams
from forge.projections.views.sessions import ShownSession, described


class Relatives(TypedDict):
    parent: ShownSession | None
    forkOf: ShownSession | None
    subagents: list[ShownSession]  # the oldest first


@operation("session/relatives")
def relatives(context: Context, params: SessionParams) -> Relatives:
    own = described(context, scope.resolve(context.db, params))

    def having(column: str, name: str | None) -> list[ShownSession]:
        """A teammate's session is stored under its id and its origin, but names others by their ids alone."""
        sql = f"""SELECT key, id FROM view_sessions JOIN sessions ON key = session
                  WHERE origin = ?2 AND {column} IN (?1, ?1 || '@' || ?2) ORDER BY last_at"""
        rows = context.db.execute(sql, (name and name.removesuffix(f"@{own['origin']}"), own["origin"])).fetchall()
        return [described(context, Session(*row)) for row in rows]

    return {
        "parent": next(iter(having("id", own["parent"])), None),
        "forkOf": next(iter(having("id", own["forkOf"])), None),
        "subagents": having("parent", own["id"]),
    }
