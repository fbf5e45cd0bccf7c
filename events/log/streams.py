"""Finds or creates the session and the stream that a batch belongs to."""

import sqlite3
from typing import NamedTuple

from forge.events.log.database import column, scalar
from forge.events.model import DECISIONS, Batch, Reading

OWN_ORIGINS = "(SELECT value FROM meta WHERE meta.key GLOB 'origin*')"


class SessionRow(NamedTuple):
    key: int
    cwd: str | None
    forgotten: bool
    team: str | None


def find_session(db: sqlite3.Connection, batch: Batch, origin: str) -> SessionRow | None:
    """The session with this id from the batch's origin.

    A host's transcript is the same session wherever it is read, so one restored from an export is continued.
    So are the decisions, and the sessions of the origins that this log was restored from.
    A teammate's session is continued only by that teammate.
    """
    row = db.execute(
        f"""SELECT key, cwd, forgotten, team FROM sessions WHERE id = ?1 AND (team IS NULL) = (?5 IS NULL)
           AND (origin = ?2 OR EXISTS (SELECT 1 FROM streams WHERE session = sessions.key AND part IS NOT NULL)
                OR forgotten AND ?3 OR id = ?4 OR origin IN {OWN_ORIGINS} AND ?2 IN {OWN_ORIGINS})
           ORDER BY origin != ?2 LIMIT 1""",
        (batch.session, batch.origin or origin, batch.reading is not None, DECISIONS, batch.team),
    ).fetchone()
    return SessionRow(*row) if row else None


def former_origins(db: sqlite3.Connection) -> list[str]:
    return column(db, "SELECT value FROM meta WHERE key GLOB 'origin *'")


def adopt_origins(db: sqlite3.Connection, origins: list[str]) -> None:
    db.executemany("INSERT OR IGNORE INTO meta VALUES ('origin ' || ?1, ?1)", zip(origins))


def create_session(db: sqlite3.Connection, batch: Batch, origin: str) -> int:
    sql = "INSERT INTO sessions (origin, id, team) VALUES (?, ?, ?) RETURNING key"
    return int(scalar(db, sql, batch.origin or origin, batch.session, batch.team))


def team_of(db: sqlite3.Connection, session: int) -> str | None:
    """The remote that a teammate's session was shared under; None for one of this user's."""
    remote: str | None = scalar(db, "SELECT team FROM sessions WHERE key = ?", session)
    return remote


def stream_for(db: sqlite3.Connection, session: int, reading: Reading | None) -> int | None:
    """The stream to append to, or None when a better source for that part is already in the log."""
    part, rank, attempt = (reading.part, reading.rank, reading.attempt) if reading else (None, 0, 0)
    sql = "SELECT key, rank, attempt FROM streams WHERE session = ? AND part IS ? AND current"
    if row := db.execute(sql, (session, part)).fetchone():
        if rank < row[1]:
            return None
        if (rank, attempt) <= row[1:]:
            return int(row[0])
        db.execute("UPDATE streams SET current = 0 WHERE key = ?", (row[0],))
    sql = "INSERT INTO streams (session, part, rank, attempt) VALUES (?, ?, ?, ?) RETURNING key"
    return int(scalar(db, sql, session, part, rank, attempt))


def streams_of(db: sqlite3.Connection, session: int, reading: Reading) -> list[int]:
    sql = "SELECT key FROM streams WHERE session = ? AND part = ? AND rank = ? AND attempt = ?"
    return column(db, sql, session, reading.part, reading.rank, reading.attempt)


def current_readings(db: sqlite3.Connection, session: int) -> list[int]:
    """The transcript streams that folds use, in order."""
    return column(
        db, "SELECT key FROM streams WHERE session = ? AND part IS NOT NULL AND current ORDER BY part", session
    )
