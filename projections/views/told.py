"""The advice that a session was told as it began, each sentence by its digest.

A telling after a compaction is left out, since the session had every chance to make the mistake before it.
"""

import msgspec

from forge.projections.view import NoState, Rows, TurnEvent, View


class Told(msgspec.Struct):
    advice: str
    at: int


def fold(_: NoState, rows: Rows[Told], events: list[TurnEvent]) -> None:
    for _turn, event in events:
        if event.type == "notice/given" and event.id == "notice:advice":
            for advice in event.data.get("advice", ()):
                if not rows.get(advice):
                    rows.add(Told(advice, event.time))


VIEW = View("told", Told, NoState, fold, over="own sessions")
