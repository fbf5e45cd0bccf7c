"""Counts the stored events whose type this version does not know, for `status`."""

import msgspec

from forge.events.types import KNOWN
from forge.projections.view import NoState, Rows, TurnEvent, View


class UnknownType(msgspec.Struct):
    type: str
    events: int = 0


def fold(_: NoState, rows: Rows[UnknownType], events: list[TurnEvent]) -> None:
    for _turn, event in events:
        if event.type not in KNOWN:
            (rows.get(event.type) or rows.add(UnknownType(event.type))).events += 1


VIEW = View("unknown_types", UnknownType, NoState, fold, over="all")
