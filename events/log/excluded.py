"""The sessions that were turned away. Later batches do not repeat the folder, so the verdict is kept, as digests.

It is kept for the folder and each one above, and so holds for as long as any of them is excluded.
"""

import sqlite3
from collections.abc import Iterable

from forge.config.exclusion import unnamed
from forge.events.log.database import as_list, column
from forge.events.model import digest


def remember(db: sqlite3.Connection, session: str, folders: Iterable[str]) -> None:
    db.executemany("INSERT OR IGNORE INTO excluded_sessions VALUES (?)", [(_key(session, each),) for each in folders])


def reasons(db: sqlite3.Connection, sessions: list[str], entries: tuple[str, ...], unplaced: list[str]) -> set[str]:
    """The entries under which any of the sessions was turned away.

    Version 0.1 kept only the id's digest. That counts for the `unplaced`, whose folder is not at hand.
    """
    keys = {_key(session, entry): {entry} for session in sessions for entry in entries}
    keys |= {digest(session): set(entries) for session in unplaced}
    sql = "SELECT digest FROM excluded_sessions WHERE digest IN (SELECT value FROM json_each(?))"
    return {entry for key in column(db, sql, as_list(keys)) for entry in keys[key]}


def note_call(db: sqlite3.Connection, session: str, call: str, folders: set[str], entries: tuple[str, ...]) -> None:
    """Its result may come in a later batch. A call's id may be used again, so the latest verdict stands."""
    name = f"{session}\0{call}"
    db.executemany("DELETE FROM excluded_sessions WHERE digest = ?", [(_key(name, each),) for each in entries])
    remember(db, name, folders)


def reasons_of_call(db: sqlite3.Connection, session: str, call: str, entries: tuple[str, ...]) -> set[str]:
    return reasons(db, [f"{session}\0{call}"], entries, [])


def _key(session: str, folder: str) -> str:
    return digest(f"{session}\0{unnamed(folder)}")
