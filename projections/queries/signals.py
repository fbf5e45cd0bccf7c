"""A session's newest turns, each with its counts and whether it is worth distilling."""

from typing import Annotated, TypedDict

from forge.events.log.database import scalar
from forge.events.operation import Cli, Command, Mcp, Tool, operation
from forge.projections import scope
from forge.projections.mining.judge import Judge, ShownTurn
from forge.projections.query import Context, Positive, SessionParams
from forge.projections.views import sessions, turns


class SignalsParams(SessionParams, kw_only=True):
    limit: Annotated[Positive, Cli("show at most N turns (default: 20)"), Mcp()] = 20
    until: Positive | None = None  # the newest turn to list


class Stats(TypedDict):
    totalTurns: int
    totalTokens: int
    turnsWithErrors: int


class Signals(TypedDict):
    session: str
    turns: list[ShownTurn]
    stats: Stats


@operation(
    "signals",
    command=Command("signals", "show a session's turns, newest first"),
    tool=Tool("skill_signals", "This session's latest turns, and which are worth distilling."),
    session="needed",
    indexed=True,
)
def signals(context: Context, params: SignalsParams) -> Signals:
    session = scope.resolve(context.db, params)
    totals = sessions.totals(context, session)
    clause = "AND turn <= ? ORDER BY turn DESC LIMIT ?"
    newest = context.rows(turns.VIEW, session, clause, params.until or totals.turns, params.limit)
    with_errors = f"SELECT count(*) FROM {turns.VIEW.table} WHERE session = ? AND errors"
    judge = Judge(context, session)
    judge.look_into(newest)
    return {
        "session": session.id,
        "turns": [{**judge.shown(turn), "rewound": turn.rewound} for turn in newest],
        "stats": {
            "totalTurns": totals.turns,
            "totalTokens": totals.input_tokens + totals.output_tokens,
            "turnsWithErrors": scalar(context.db, with_errors, session.key),
        },
    }
