"""Finds events by their ids. The tables `ids` and `erased` hold each id in its short form."""

import sqlite3
from collections.abc import Iterable

from forge.events.log.database import as_list, column
from forge.events.model import short_id


def positions(
    db: sqlite3.Connection, session: int | None, event_ids: Iterable[str], current: bool = False
) -> list[int]:
    """In order, in every reading of the session or only in the `current` ones."""
    sql = """SELECT position FROM streams JOIN ids ON stream = key
             WHERE session = ? AND current >= ? AND id IN (SELECT value FROM json_each(?)) ORDER BY position"""
    return column(db, sql, session, current, as_list(map(short_id, event_ids)))


def held(db: sqlite3.Connection, streams: list[int], event_ids: Iterable[str]) -> set[str]:
    """The short forms of those that any of the streams has."""
    sql = """SELECT id FROM ids WHERE stream IN (SELECT value FROM json_each(?))
             AND id IN (SELECT value FROM json_each(?))"""
    return set(column(db, sql, as_list(streams), as_list(map(short_id, event_ids))))


def unblanked(db: sqlite3.Connection, session: int, event_ids: Iterable[str]) -> list[tuple[int, str, int]]:
    """Those of the session's events that still have their text, each as the session, a short form and a position."""
    sql = """SELECT session, id, position FROM streams JOIN ids ON stream = key
             WHERE session = ?1 AND id IN (SELECT value FROM json_each(?2))
             AND id NOT IN (SELECT id FROM erased WHERE session = ?1)"""
    return db.execute(sql, (session, as_list(map(short_id, event_ids)))).fetchall()
