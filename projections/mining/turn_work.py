"""What some turns did, as the raw material of a draft."""

from forge.config.errors import ForgeError
from forge.events.log.database import as_list
from forge.events.log.read import events_at
from forge.events.model import Data
from forge.projections import scope
from forge.projections.query import Context, Positive, Query, SessionParams
from forge.projections.views import turns


class WorkParams(SessionParams, kw_only=True):
    turns: list[Positive]


def turn_work(context: Context, params: WorkParams) -> Data:
    session, numbers = scope.resolve(context.db, params), as_list(params.turns)
    chosen = context.rows(turns.VIEW, session, "AND turn IN (SELECT value FROM json_each(?)) ORDER BY turn", numbers)
    if missing := set(params.turns) - {turn.turn for turn in chosen}:
        raise ForgeError(
            "turn_not_found", f"session {session.id} has no turn {min(missing)}", "See `forge-cli signals`."
        )
    rows = context.db.execute(
        """SELECT position, failed, command, line, worked
           FROM attempts LEFT JOIN attempt_texts USING (session, position)
           WHERE session = ? AND turn IN (SELECT value FROM json_each(?)) AND (works OR fixed) ORDER BY position""",
        (session.key, numbers),
    ).fetchall()
    calls = events_at(context.db, [position for position, failed, *_ in rows if not failed])
    return {
        "session": session.id,
        "prompts": [turn.prompt for turn in chosen],
        "commands": list(dict.fromkeys(call.data["input"]["command"] for _, call in sorted(calls.items()))),
        "fixes": [
            {"failed": command, "output": line, "worked": worked} for _, _, command, line, worked in rows if worked
        ],
    }


QUERIES = [Query("turns/work", WorkParams, turn_work, scans=True, indexed=True)]
