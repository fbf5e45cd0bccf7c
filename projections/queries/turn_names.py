"""From the numbers of turns to the names that decisions give them, and back."""

from typing import TypedDict

from forge.events.operation import operation
from forge.events.types import TurnName
from forge.projections import scope
from forge.projections.query import Context, Positive, SessionParams
from forge.projections.views import turns


class NamesParams(SessionParams, kw_only=True):
    turns: list[Positive]
    host_numbers: bool = False


class Names(TypedDict):
    session: str
    turns: list[int]
    missing: list[int]
    names: list[TurnName]


@operation("turns/names")
def turn_names(context: Context, params: NamesParams) -> Names:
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


class Evidence(TypedDict):
    session: str
    turn: int
    prompt: str


def evidence(context: Context, names: list[TurnName]) -> list[Evidence]:
    """The turns that a decision names, as they are now. One that was forgotten leaves nothing to quote."""
    sql = f"""SELECT turn, prompt FROM sessions JOIN {turns.VIEW.table} ON session = key WHERE id = ? AND opening = ?"""
    found = ((name["session"], context.db.execute(sql, (name["session"], name["id"])).fetchone()) for name in names)
    return [{"session": session, "turn": row[0], "prompt": row[1]} for session, row in found if row]
