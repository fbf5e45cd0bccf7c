"""The lessons and candidates that the user does not want to be offered, in any project."""

import msgspec

from forge.projections.query import Context
from forge.projections.view import NoState, Placed, Rows, View


class Dismissal(msgspec.Struct):
    key: str
    kind: str
    finding: str
    undone: bool


def fold(_: NoState, rows: Rows[Dismissal], events: list[Placed]) -> None:
    for _turn, event in events:
        if event.type == "finding/dismissed":
            kind, finding = event.data["kind"], event.data["finding"]
            rows.add(Dismissal(f"{kind}:{finding}", kind, finding, bool(event.data.get("undo"))))


def of_kind(context: Context, kind: str) -> set[str]:
    return {row.finding for row in context.rows(VIEW, context.decisions(), "AND kind = ? AND NOT undone", kind)}


VIEW = View("dismissed", Dismissal, NoState, fold, over="decisions")
