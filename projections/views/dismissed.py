"""The findings that the user does not want to be offered, in any project."""

import msgspec

from forge.projections.query import Context
from forge.projections.view import Rows, TurnEvent, View


class Dismissal(msgspec.Struct):
    key: str
    kind: str
    finding: str
    undone: bool
    number: int
    at: int


class State(msgspec.Struct):
    count: int = 0


def fold(state: State, rows: Rows[Dismissal], events: list[TurnEvent]) -> None:
    for _turn, event in events:
        if event.type == "finding/dismissed":
            state.count += 1
            kind, finding = event.data["kind"], event.data["finding"]
            undone = bool(event.data.get("undo"))
            rows.add(Dismissal(f"{kind}:{finding}", kind, finding, undone, state.count, event.time))


def in_order(context: Context, kind: str) -> list[Dismissal]:
    return context.rows(VIEW, context.decisions(), "AND kind = ? ORDER BY number", kind)


VIEW = View("dismissed", Dismissal, State, fold, over="decisions")
