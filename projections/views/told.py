"""The advice that a session was told, each sentence by its digest."""

import msgspec

from forge.projections.view import NoState, Rows, TurnEvent, View


class Told(msgspec.Struct):
    advice: str
    at: int


def fold(_: NoState, rows: Rows[Told], events: list[TurnEvent]) -> None:
    for _turn, event in events:
        if event.type == "notice/given":
            for advice in event.data.get("advice", ()):
                if not rows.get(advice):
                    rows.add(Told(advice, event.time))


VIEW = View("told", Told, NoState, fold, over="own sessions")
