"""The stretches of time that the user asked not to record."""

import sqlite3

from forge.events.log.database import scalar
from forge.events.model import Stretch


def paused_since(db: sqlite3.Connection) -> int | None:
    since: int | None = scalar(db, "SELECT since FROM pauses WHERE until IS NULL")
    return since


def ended(db: sqlite3.Connection) -> list[Stretch]:
    return db.execute("SELECT since, until FROM pauses WHERE until IS NOT NULL").fetchall()


def pause(db: sqlite3.Connection, now: int) -> bool:
    """False if recording is paused already."""
    if begins := paused_since(db) is None:
        db.execute("INSERT INTO pauses VALUES (?, NULL)", (now,))
    return begins


def add(db: sqlite3.Connection, stretch: Stretch) -> None:
    db.execute("INSERT INTO pauses VALUES (?, ?)", stretch)


def remove(db: sqlite3.Connection, stretch: Stretch) -> None:
    db.execute("DELETE FROM pauses WHERE (since, until) = (?, ?)", stretch)


def resume(db: sqlite3.Connection, now: int, catch_up: bool) -> None:
    if catch_up:
        db.execute("DELETE FROM pauses WHERE until IS NULL")
    db.execute("UPDATE pauses SET until = ? WHERE until IS NULL", (now,))
