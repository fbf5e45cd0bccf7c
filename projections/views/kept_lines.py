"""The findings that were kept as lines of a project's instruction files. Only the files have the words."""

import msgspec

from forge.events.projects import project_of
from forge.projections.query import Context
from forge.projections.view import NoState, Rows, TurnEvent, View


class KeptLine(msgspec.Struct):
    key: str
    kind: str
    finding: str
    project: str
    at: int
    undone: bool = False


def fold(_: NoState, rows: Rows[KeptLine], events: list[TurnEvent]) -> None:
    for _turn, event in events:
        if event.type == "finding/kept":
            about = event.data["finding"], event.data["project"]
            row = rows.get(key := ":".join(about))
            if row is None or row.undone:
                row = rows.add(KeptLine(key, event.data.get("kind", ""), *about, event.time))
            row.undone = bool(event.data.get("undo"))


def standing(context: Context, kind: str, folder: str | None) -> list[KeptLine]:
    """In the folder's project, or without one in any."""
    clause = "AND kind = ? AND project = coalesce(?, project) AND NOT undone ORDER BY at"
    return context.rows(VIEW, context.decisions(), clause, kind, folder and project_of(folder))


VIEW = View("kept_lines", KeptLine, NoState, fold, over="decisions")
