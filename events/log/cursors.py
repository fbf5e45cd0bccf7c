"""How far each transcript was read. A cursor is saved in the transaction that stores what it passed."""

import os
import sqlite3
from collections.abc import Iterator

import msgspec

from forge.events.log.database import damaged
from forge.events.model import digest

Stamp = tuple[int, int, int]
Project = tuple[str, str | None]  # with its remote


class Trouble(msgspec.Struct, omit_defaults=True):
    """What could not be understood in a file."""

    bad_lines: int = 0
    first_bad: str | None = None
    unknown: dict[str, int] = {}
    unfinished: bool = False  # it ends in the middle of a record


class Bookmark(msgspec.Struct, omit_defaults=True):
    """A place in a source. Its kind says what these mean."""

    inode: int = 0
    offset: int = 0
    check: str = ""


class Cursor(Bookmark):
    stamp: Stamp | None = None  # the source when it was last read to its end
    lines: int = 0
    state: bytes | None = None  # the translator's
    attempt: int = 0
    trouble: Trouble = msgspec.field(default_factory=Trouble)
    refused_under: str | None = None  # for a file that is not recorded, a digest of the `exclude` setting
    translator: str = ""  # a digest of the code that began this reading, or that last had nothing to change in it
    rewritten: bool = False  # The source was replaced or cut, so the log may hold records that it no longer has.
    projects: dict[str, Project] = {}  # for a new reading, what the one before found for each folder

    def copy(self) -> "Cursor":
        return _DECODER.decode(msgspec.msgpack.encode(self))


_DECODER = msgspec.msgpack.Decoder(Cursor)


def _decoded(stored: bytes) -> Cursor:
    try:
        return _DECODER.decode(stored)
    except (msgspec.DecodeError, TypeError, UnicodeError):
        raise damaged("the place reached in a transcript cannot be read") from None


def load(db: sqlite3.Connection, paths: list[str]) -> list[Cursor]:
    rows = (db.execute("SELECT cursor FROM sources WHERE key = ?", (digest(path),)).fetchone() for path in paths)
    return [_decoded(row[0]) if row else Cursor() for row in rows]


def save(db: sqlite3.Connection, path: str, host: str, session: str | None, cursor: Cursor) -> None:
    shown = os.fsencode(path).decode(errors="replace")
    described = (None, None, None) if cursor.refused_under else (shown, host, session)
    row = (digest(path), *described, msgspec.msgpack.encode(cursor))
    db.execute("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?, ?)", row)


def restart(db: sqlite3.Connection, path: str, cursor: Cursor) -> None:
    sql = "INSERT INTO sources (key, cursor) VALUES (?, ?) ON CONFLICT DO UPDATE SET cursor = excluded.cursor"
    db.execute(sql, (digest(path), msgspec.msgpack.encode(cursor)))


def recorded(db: sqlite3.Connection) -> Iterator[tuple[str, str, Cursor]]:
    """One at a time: the memory that thousands take together is not given back."""
    rows = db.execute("SELECT path, host, cursor FROM sources WHERE path IS NOT NULL ORDER BY path")
    return ((path, host, _decoded(cursor)) for path, host, cursor in rows)


def of_sessions(db: sqlite3.Connection) -> Iterator[tuple[str, str, str, Cursor]]:
    rows = db.execute("SELECT path, host, session, cursor FROM sources WHERE session IS NOT NULL ORDER BY path")
    return ((path, host, session, _decoded(cursor)) for path, host, session, cursor in rows)
