"""Which turns are worth distilling. The thresholds apply here, at query time."""

from functools import cached_property

from forge.events.log.database import as_list, scalar
from forge.events.model import Data, iso
from forge.events.types import TurnName
from forge.projections import scope
from forge.projections.mining import ranking
from forge.projections.query import Context, Positive, Query, Session, SessionParams
from forge.projections.views import distilled, sessions, turns
from forge.projections.views.turns import Turn


class Judge:
    def __init__(self, context: Context, session: Session) -> None:
        self._context, self._session = context, session
        self._distilled = distilled.of_session(context, session)
        self._reasons = ranking.reasons_by_turn(context, session)

    def reasons(self, turn: Turn) -> list[str]:
        """Why a turn is a candidate; empty if it is not one."""
        return [] if turn.opening in self._distilled else self._reasons.get(turn.turn, [])

    @cached_property
    def every_turn(self) -> list[Turn]:
        return self._context.rows(turns.VIEW, self._session, "ORDER BY turn")

    def eligible(self) -> list[Turn]:
        """The turns that may fill a mark, best first: not distilled, and past one of the thresholds."""
        settings = self._context.settings
        found = [
            turn
            for turn in self.every_turn
            if turn.opening not in self._distilled
            and (
                turn.tool_calls >= settings.candidate_tool_calls
                or turn.errors >= settings.candidate_errors
                or turn.context_chars >= settings.ctx_signal_chars
            )
        ]
        return sorted(found, key=self.best_first)

    def candidates(self, after: int = 0) -> list[Turn]:
        numbers = as_list(number for number in self._reasons if number > after)
        clause = "AND turn IN (SELECT value FROM json_each(?)) ORDER BY turn"
        return [turn for turn in self._context.rows(turns.VIEW, self._session, clause, numbers) if self.reasons(turn)]

    def best_first(self, turn: Turn) -> tuple[int, int, int]:
        return -sum(map(ranking.WEIGHTS.__getitem__, self.reasons(turn))), -turn.tool_calls - 2 * turn.errors, turn.turn

    def shown(self, turn: Turn) -> Data:
        why = self.reasons(turn)
        return {
            "turn": turn.turn,
            "id": turn.opening,
            "prompt": turn.prompt,
            "startAt": iso(turn.start_at),
            "endAt": None if turn.end_at is None else iso(turn.end_at),
            "eventCount": turn.event_count,
            "steps": turn.steps,
            "toolCalls": turn.tool_calls,
            "errors": turn.errors,
            "contextChars": turn.context_chars,
            "contextTokens": turn.context_tokens,
            "outputTokens": turn.output_tokens,
            "estTokens": turn.context_tokens + turn.last_output_tokens,
            "wasted": turn.opening in self._distilled,
            "candidate": bool(why),
            "reasons": why,
        }


def evidence(context: Context, names: list[TurnName]) -> list[Data]:
    """The turns that a decision names, as they are now. One that was forgotten leaves nothing to quote."""
    sql = f"""SELECT turn, prompt FROM sessions JOIN {turns.VIEW.table} ON session = key WHERE id = ? AND opening = ?"""
    found = ((name["session"], context.db.execute(sql, (name["session"], name["id"])).fetchone()) for name in names)
    return [{"session": session, "turn": row[0], "prompt": row[1]} for session, row in found if row]


class SignalsParams(SessionParams, kw_only=True):
    limit: Positive = 20
    until: Positive | None = None  # the newest turn to list


def signals(context: Context, params: SignalsParams) -> Data:
    session = scope.resolve(context.db, params)
    totals = sessions.totals(context, session)
    clause = "AND turn <= ? ORDER BY turn DESC LIMIT ?"
    newest = context.rows(turns.VIEW, session, clause, params.until or totals.turns, params.limit)
    with_errors = f"SELECT count(*) FROM {turns.VIEW.table} WHERE session = ? AND errors"
    return {
        "session": session.id,
        "turns": list(map(Judge(context, session).shown, newest)),
        "stats": {
            "totalTurns": totals.turns,
            "totalTokens": totals.input_tokens + totals.output_tokens,
            "turnsWithErrors": scalar(context.db, with_errors, session.key),
        },
    }


class NamesParams(SessionParams, kw_only=True):
    turns: list[Positive]
    host_numbers: bool = False


def turn_names(context: Context, params: NamesParams) -> Data:
    """What a decision should call some turns, so that it outlives a new reading."""
    session = scope.resolve_to_write(context.db, params)
    every = context.rows(turns.VIEW, session)
    openings = {(params.host_numbers and turn.host_number) or turn.turn: turn.opening for turn in every}
    found = sorted(openings.keys() & params.turns)
    return {
        "session": session.id,
        "turns": found,
        "missing": sorted(set(params.turns) - openings.keys()),
        "names": [{"session": session.id, "id": openings[number]} for number in found],
    }


QUERIES = [
    Query("signals", SignalsParams, signals, indexed=True),
    Query("turns/names", NamesParams, turn_names),
]
