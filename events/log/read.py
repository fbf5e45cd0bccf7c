"""Reads the log in position order."""

import sqlite3
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import TypedDict

from forge.events.log import ids
from forge.events.log.blocks import unpack
from forge.events.log.database import column, damaged, scalar
from forge.events.model import Event, Logged, Reading, unqualified

_PAGE_BYTES = 256 * 1024


class Page(TypedDict):
    events: list[Logged]
    position: int  # where the next page starts
    more: bool


def head(db: sqlite3.Connection) -> int:
    return scalar(db, "SELECT max(last) FROM blocks") or 0


def verify(db: sqlite3.Connection) -> int:
    """Read all of the file, and raise if any of it is damaged. Returns the number of events."""
    if (verdict := scalar(db, "PRAGMA main.quick_check")) != "ok":
        raise damaged(verdict)
    return sum(len(unpack(body)) for (body,) in db.execute("SELECT body FROM blocks"))


def block(db: sqlite3.Connection, last: int) -> list[Event]:
    return unpack(scalar(db, "SELECT body FROM blocks WHERE last = ?", last))


def positioned(db: sqlite3.Connection, last: int) -> list[Event]:
    """A block's events, each with its position."""
    events = block(db, last)
    for position, event in enumerate(events, last - len(events) + 1):
        event.position = position
    return events


def stored(db: sqlite3.Connection, streams: str, *values: object) -> Iterator[Event]:
    """The events of the streams that an SQL condition chooses, uncorrected and in the log's order."""
    for last in column(
        db, f"SELECT last FROM streams JOIN blocks ON stream = key WHERE {streams} ORDER BY last", *values
    ):
        yield from positioned(db, last)


def event_at(db: sqlite3.Connection, position: int) -> Event:
    return events_at(db, [position])[position]


def events_at(db: sqlite3.Connection, positions: list[int]) -> dict[int, Event]:
    """Those that exist. Each block is unpacked once."""
    found: dict[int, Event] = {}
    sql = """SELECT first, last, body FROM blocks
             WHERE first <= ?1 AND last = (SELECT min(last) FROM blocks WHERE last >= ?1)"""
    for position in positions:
        if position not in found and (row := db.execute(sql, (position,)).fetchone()):
            inside = [each for each in positions if row[0] <= each <= row[1]]
            found.update(zip(inside, unpack(row[2], [each - row[0] for each in inside]), strict=True))
    return found


def events_from(db: sqlite3.Connection, session: int, event_id: str, most: int = 1) -> list[Event]:
    """The event with this id, and some of those stored with it that follow."""
    position = ids.positions(db, session, [event_id])[-1]
    first, last, body = db.execute("SELECT first, last, body FROM blocks WHERE last >= ?", (position,)).fetchone()
    return unpack(body, range(position - first, last - first + 1)[:most])


def page(db: sqlite3.Connection, after: int, session: str | int | None, types: list[str] | None, limit: int) -> Page:
    """Events after a position. `session` is a key or an id; `types` may hold patterns such as `tool/*`."""
    if session is None:
        chosen = "last > :after"
    else:
        chosen = f"""last IN (SELECT last FROM sessions JOIN streams ON session = sessions.key
                     JOIN blocks ON stream = streams.key
                     WHERE sessions.{"id" if isinstance(session, str) else "key"} = :session AND last > :after)"""
    rows = db.execute(
        f"""SELECT first, blocks.origin, seq, sessions.id, team, part, rank, attempt, body
            FROM blocks CROSS JOIN streams ON streams.key = stream CROSS JOIN sessions ON sessions.key = session
            WHERE {chosen} ORDER BY last""",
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
                return Page(events=found, position=after, more=True)
            after = first + offset
            if not types or any(fnmatchcase(event.type, wanted) for wanted in types):
                fields = (event.id, event.type, event.time, event.data, event.supersedes, reading, team)
                found.append(Logged(after, origin, seq + offset, name, *fields))
        budget -= len(body)
        if budget <= 0:
            return Page(events=found, position=after, more=True)
    return Page(events=found, position=max(after, head(db)), more=False)
