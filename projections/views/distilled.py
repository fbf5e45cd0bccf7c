"""The turns that were distilled, and so are no longer offered."""

import msgspec

from forge.events.model import digest
from forge.projections.query import Context, Session
from forge.projections.view import NoState, Rows, TurnEvent, View


class Distilled(msgspec.Struct):
    key: str  # starts with a digest of the session's id, so that one session's rows are a range
    opening: str
    undone: bool


def fold(_: NoState, rows: Rows[Distilled], events: list[TurnEvent]) -> None:
    for _turn, event in events:
        if event.type == "turn/distilled":
            for turn in event.data["turns"]:
                rows.add(Distilled(f"{digest(turn['session'])}:{turn['id']}", turn["id"], bool(event.data.get("undo"))))


def of_session(context: Context, session: Session) -> set[str]:
    prefix = digest(session.id)
    rows = context.rows(VIEW, context.decisions(), "AND key > ? AND key < ? AND NOT undone", f"{prefix}:", f"{prefix};")
    return {row.opening for row in rows}


VIEW = View("distilled", Distilled, NoState, fold, over="decisions")
