"""Notices which transcripts are related, in any order of reading: one holds copies of the other's records."""

import sqlite3

from forge.events.log import ids
from forge.events.log.database import as_list, column
from forge.events.model import Batch, Event, digest
from forge.events.scrub import REDACTED

# A copy starts at a prompt or a compaction, so only those need an index across sessions.
_LANDMARKS = ("user/message", "compaction/end")
_ADD = "INSERT OR IGNORE INTO landmarks SELECT value, ? FROM json_each(?)"


def link(db: sqlite3.Connection, session: int, stream: int, batch: Batch) -> None:
    others: list[int] = []
    landmarks, dated = [], []
    circle = _circle(batch.team, batch.origin)
    for event in batch.events:
        if event.type in _LANDMARKS:
            landmarks.append(_by_text(circle, event))
            dated.append(_by_time(circle, event))
        elif event.type == "session/start":
            others += _declared(db, stream, batch.session, event.data.get("forkOf"), event.data.get("copy"))
    if landmarks:
        sql = "SELECT stream FROM landmarks WHERE digest IN (SELECT value FROM json_each(?))"
        others += column(db, sql, as_list(landmarks + dated))
        db.execute(_ADD, (stream, as_list(landmarks)))
    if others:
        sql = "SELECT key FROM streams WHERE key IN (SELECT value FROM json_each(?)) AND session != ?"
        for other in column(db, sql, as_list(others), session):
            db.execute("INSERT OR IGNORE INTO kin VALUES (?1, ?2), (?2, ?1)", (stream, other))


def _circle(team: str | None, origin: str | None) -> str:
    """A teammate's sessions are related only to each other."""
    return f"{team} {origin} " if team else ""


def _by_text(circle: str, event: Event) -> str:
    return digest(circle + event.id + event.data.get("text", "")[:200])


def _by_time(circle: str, event: Event) -> str:
    return digest(f"{circle}{event.id}\0{event.time}")


def redact_landmarks(db: sqlite3.Connection, stream: int, before: list[Event], after: list[Event]) -> None:
    """Keep the copies of some events recognisable under new rules of redaction.

    The digest of a secret goes. Where earlier rules hid what the new ones keep, a copy's text will be another, so
    it is known by its time.
    """
    pairs = zip(before, after, strict=True)
    if redacted := [
        (old, new) for old, new in pairs if new.type in _LANDMARKS and REDACTED in new.data.get("text", "")
    ]:
        sql = """SELECT team, origin FROM streams JOIN sessions ON sessions.key = session
                 WHERE streams.key = ? AND part IS NOT NULL"""
        for whose in db.execute(sql, (stream,)).fetchall():
            circle = _circle(*whose)
            gone = [(_by_text(circle, old), stream) for old, _ in redacted]
            db.executemany("DELETE FROM landmarks WHERE digest = ? AND stream = ?", gone)
            db.execute(_ADD, (stream, as_list(by(circle, new) for _, new in redacted for by in (_by_text, _by_time))))


def _declared(db: sqlite3.Connection, stream: int, session: str, original: str | None, copy: bool | None) -> list[int]:
    if original or copy:
        db.execute("UPDATE streams SET copy_of = coalesce(?, copy_of, '') WHERE key = ?", (original, stream))
    sql = """SELECT key FROM streams WHERE copy_of = ? UNION
             SELECT streams.key FROM sessions JOIN streams ON session = sessions.key
             WHERE id = ? AND part IS NOT NULL"""
    return column(db, sql, session, original)


def forgotten_ids(db: sqlite3.Connection, session: int, stream: int, batch: Batch) -> set[str]:
    """Short ids: of copies of a forgotten session's records, and of those blank here or in a related stream."""
    forgotten = column(
        db,
        """SELECT other FROM kin JOIN streams ON streams.key = other JOIN sessions ON sessions.key = session
           WHERE stream = ? AND forgotten AND copy_of IS NOT ?""",
        stream,
        batch.session,
    )
    sql = """SELECT id FROM erased WHERE session = ? UNION ALL
             SELECT id FROM kin CROSS JOIN streams ON key = other CROSS JOIN erased USING (session)
             WHERE stream = ? AND copy_of IS NOT ?"""
    erased = set(column(db, sql, session, stream, batch.session))
    return erased | ids.held(db, forgotten, [event.id for event in batch.events]) if forgotten else erased
