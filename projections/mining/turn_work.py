"""What some turns did, as the raw material of a draft."""

from typing import TypedDict

from forge.config.errors import ForgeError
from forge.events.hosts.calls import call_of
from forge.events.hosts.tools import Shell
from forge.events.log.database import as_list
from forge.events.log.read import events_at
from forge.events.operation import operation
from forge.projections import scope
from forge.projections.calls.outcomes import with_outcomes
from forge.projections.engine.history import History
from forge.projections.mining.evidence import ADVISED
from forge.projections.mining.repeatable import repeatable
from forge.projections.query import Context, Positive, SessionParams
from forge.projections.views import turns


class WorkParams(SessionParams, kw_only=True):
    turns: list[Positive]


class Fix(TypedDict):
    failed: str
    output: str
    worked: str


class Work(TypedDict):
    session: str
    prompts: list[str]
    commands: list[str]
    fixes: list[Fix]


@operation("turns/work", scans=True, indexed=True)
def turn_work(context: Context, params: WorkParams) -> Work:
    session, numbers = scope.resolve(context.db, params), as_list(params.turns)
    chosen = context.rows(turns.VIEW, session, "AND turn IN (SELECT value FROM json_each(?)) ORDER BY turn", numbers)
    if missing := set(params.turns) - {turn.turn for turn in chosen}:
        raise ForgeError(
            "turn_not_found", f"session {session.id} has no turn {min(missing)}", "See `forge-cli signals`."
        )
    rows = context.db.execute(
        f"""SELECT position, failed, command, line, iif({ADVISED}, worked, NULL)
           FROM attempts LEFT JOIN attempt_texts USING (session, position)
           WHERE session = ? AND turn IN (SELECT value FROM json_each(?)) AND (works OR fixed) ORDER BY position""",
        (session.key, numbers),
    ).fetchall()
    calls = events_at(context.db, [position for position, failed, *_ in rows if not failed])
    ran = (call_of(event.data) for _, event in sorted(calls.items()))
    commands = dict.fromkeys(call.command for call in ran if isinstance(call, Shell))
    # A guard may have refused in an earlier turn, and the user may object in a later one.
    events = (event for run in History(context.db, session.key, 0) for event in run.events)
    return {
        "session": session.id,
        "prompts": [turn.prompt for turn in chosen],
        "commands": repeatable(commands, with_outcomes(events)),
        "fixes": [
            {"failed": command, "output": line, "worked": worked} for _, _, command, line, worked in rows if worked
        ],
    }
