"""The events that a finding consisted of when it was decided on, or when a new release took over."""

import sqlite3

import msgspec

from forge.events.log.database import column
from forge.events.log.read import events_at
from forge.events.model import short_id
from forge.events.types import EventName
from forge.projections.query import Context
from forge.projections.view import NoState, Rows, TurnEvent, View

MOST = 200


class Seen(msgspec.Struct):
    key: str
    since: int
    events: str  # JSON: sessions and short ids


def fold(_: NoState, rows: Rows[Seen], events: list[TurnEvent]) -> None:
    for _turn, event in events:
        if event.type == "finding/seen":
            row = rows.get(key := f"{event.data['kind']}:{event.data['finding']}") or rows.add(
                Seen(key, event.time, "[]")
            )
            seen = ((session, short_id(name)) for session, name in event.data["events"])
            named = dict.fromkeys([*map(tuple, msgspec.json.decode(row.events)), *seen])
            row.events = msgspec.json.encode(list(named)).decode()


def names(db: sqlite3.Connection, occurrences: list[tuple[str, int]]) -> list[EventName]:
    """From sessions and positions to what outlives a new reading and an export."""
    events = events_at(db, [position for _, position in occurrences[-MOST:]])
    return [(session, events[position].id) for session, position in occurrences if position in events]


def first_seen(context: Context) -> dict[str, int]:
    """By `kind:id`."""
    return dict(context.db.execute(f"SELECT key, since FROM {VIEW.table}"))


def positions(context: Context, kind: str, finding: str) -> set[int]:
    sql = """SELECT position FROM json_each(?) CROSS JOIN sessions ON sessions.id = json_extract(value, '$[0]')
             CROSS JOIN streams ON session = sessions.key
             CROSS JOIN ids ON stream = streams.key AND ids.id = json_extract(value, '$[1]')"""
    rows = context.rows(VIEW, context.decisions(), "AND key = ?", f"{kind}:{finding}")
    return {position for row in rows for position in column(context.db, sql, row.events)}


VIEW = View("finding_events", Seen, NoState, fold, over="decisions")
