"""Reads the log in position order."""

import sqlite3
from fnmatch import fnmatchcase
from typing import NamedTuple

from forge.events.log.blocks import unpack
from forge.events.log.database import scalar
from forge.events.model import Event, Logged, Reading, unqualified

_PAGE_BYTES = 256 * 1024


class Page(NamedTuple):
    events: list[Logged]
    position: int  # where the next page starts
    more: bool


def head(db: sqlite3.Connection) -> int:
    return scalar(db, "SELECT max(last) FROM blocks") or 0


def block(db: sqlite3.Connection, last: int) -> list[Event]:
    return unpack(scalar(db, "SELECT body FROM blocks WHERE last = ?", last))


def event_at(db: sqlite3.Connection, position: int) -> Event:
    return _rest_of_block(db, position)[0]


def events_at(db: sqlite3.Connection, positions: list[int]) -> dict[int, Event]:
    """Those that exist. Each block is unpacked once."""
    found: dict[int, Event] = {}
    sql = "SELECT first, body FROM blocks WHERE first <= ?1 AND last = (SELECT min(last) FROM blocks WHERE last >= ?1)"
    for position in positions:
        if position not in found and (row := db.execute(sql, (position,)).fetchone()):
            events = unpack(row[1])
            found |= {each: events[each - row[0]] for each in positions if 0 <= each - row[0] < len(events)}
    return found


def events_from(db: sqlite3.Connection, session: int, event_id: str) -> list[Event]:
    """The event with this id, and those stored with it that follow."""
    sql = "SELECT max(position) FROM streams JOIN ids ON stream = key WHERE session = ? AND id = ?"
    return _rest_of_block(db, scalar(db, sql, session, event_id))


def _rest_of_block(db: sqlite3.Connection, position: int) -> list[Event]:
    first, body = db.execute("SELECT first, body FROM blocks WHERE last >= ? LIMIT 1", (position,)).fetchone()
    return unpack(body)[position - first :]


def page(db: sqlite3.Connection, after: int, session: str | int | None, types: list[str] | None, limit: int) -> Page:
    """Events after a position. `session` is a key or an id; `types` may hold patterns such as `tool/*`."""
    rows = db.execute(
        """SELECT first, blocks.origin, seq, sessions.id, team, part, rank, attempt, body
            FROM blocks CROSS JOIN streams ON streams.key = stream CROSS JOIN sessions ON sessions.key = session
            WHERE last > :after
            AND (:session IS NULL OR :session = iif(typeof(:session) = 'text', sessions.id, sessions.key))
            ORDER BY last""",
        {"after": after, "session": session},
    )
    found: list[Logged] = []
    budget = _PAGE_BYTES
    for first, origin, seq, name, team, part, rank, attempt, body in rows:
        name = unqualified(name) if team else name
        reading = None if part is None else Reading(part, rank, attempt)
        for offset, event in enumerate(unpack(body)):
            if first + offset <= after:
                continue
            if len(found) == limit:
                return Page(found, after, True)
            after = first + offset
            if not types or any(fnmatchcase(event.type, wanted) for wanted in types):
                fields = (event.id, event.type, event.time, event.data, event.supersedes, reading, team)
                found.append(Logged(after, origin, seq + offset, name, *fields))
        budget -= len(body)
        if budget <= 0:
            return Page(found, after, True)
    return Page(found, max(after, head(db)), False)
