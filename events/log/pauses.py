"""The stretches of time that the user asked not to record."""

import sqlite3

from forge.events.log.database import scalar


def paused_since(db: sqlite3.Connection) -> int | None:
    since: int | None = scalar(db, "SELECT since FROM pauses WHERE until IS NULL")
    return since


def ended(db: sqlite3.Connection) -> list[tuple[int, int]]:
    return db.execute("SELECT since, until FROM pauses WHERE until IS NOT NULL").fetchall()


def pause(db: sqlite3.Connection, now: int) -> None:
    if paused_since(db) is None:
        db.execute("INSERT INTO pauses VALUES (?, NULL)", (now,))


def resume(db: sqlite3.Connection, now: int, catch_up: bool) -> None:
    if catch_up:
        db.execute("DELETE FROM pauses WHERE until IS NULL")
    db.execute("UPDATE pauses SET until = ? WHERE until IS NULL", (now,))
