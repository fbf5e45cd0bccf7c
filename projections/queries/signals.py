"""A session's newest turns, each with its counts and whether it is worth distilling."""

from forge.events.log.database import scalar
from forge.events.model import Data
from forge.projections import scope
from forge.projections.mining.judge import Judge
from forge.projections.query import Context, Positive, Query, SessionParams
from forge.projections.views import sessions, turns


class SignalsParams(SessionParams, kw_only=True):
    limit: Positive = 20
    until: Positive | None = None  # the newest turn to list


def signals(context: Context, params: SignalsParams) -> Data:
    session = scope.resolve(context.db, params)
    totals = sessions.totals(context, session)
    clause = "AND turn <= ? ORDER BY turn DESC LIMIT ?"
    newest = context.rows(turns.VIEW, session, clause, params.until or totals.turns, params.limit)
    with_errors = f"SELECT count(*) FROM {turns.VIEW.table} WHERE session = ? AND errors"
    judge = Judge(context, session)
    return {
        "session": session.id,
        "turns": [judge.shown(turn) | {"rewound": turn.rewound} for turn in newest],
        "stats": {
            "totalTurns": totals.turns,
            "totalTokens": totals.input_tokens + totals.output_tokens,
            "turnsWithErrors": scalar(context.db, with_errors, session.key),
        },
    }


QUERIES = [Query("signals", SignalsParams, signals, indexed=True)]
