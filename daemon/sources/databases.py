"""A host's SQLite file, in which each session is a transcript of rows."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from forge.daemon.sources.kinds import Kind, Portion, file_stamp
from forge.daemon.sources.text_files import PORTION_BYTES
from forge.events.hosts.base import Tables
from forge.events.log.cursors import Bookmark, Stamp
from forge.events.model import digest

_BUSY_SECONDS = 0.2
_BYTES_FOR_A_SESSION = 32 * 1024  # a guess, which only chooses between a thread and a process


class Database(Kind):
    """A bookmark's offset is the last row's place, and its check lists the rows that were seen at that place."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables

    def stamps(self, path: str) -> dict[str, Stamp]:
        file, session = _split(path)
        if not (stamp := file_stamp(file)) or not stamp[0]:
            return {}
        with opened(file, self._tables.names) as db:
            sql = f"WITH listed (id, a, b) AS ({self._tables.sessions}) SELECT * FROM listed WHERE ?1 IN ('', id)"
            rows = db.execute(sql, (session,)).fetchall()
        return {f"{file}#{name}": (int(first or 0), int(second or 0), stamp[2]) for name, first, second in rows}

    def backlog(self, stamp: Stamp, bookmark: Bookmark) -> int:
        return 0 if bookmark.inode else _BYTES_FOR_A_SESSION

    def read(self, path: str, after: Bookmark) -> Iterator[Portion]:
        file, session = _split(path)
        inode, more = os.stat(file).st_ino, True
        if from_start := inode != after.inode:
            after = Bookmark(inode)
        while more:
            # Each portion has a connection of its own, so no lock is held while it is translated and stored.
            with opened(file, self._tables.names) as db:
                records, after, more = self._rows(db, session, after)
            yield Portion(records, after, sum(map(len, records)), from_start)
            from_start = False

    def _rows(self, db: sqlite3.Connection, session: str, after: Bookmark) -> tuple[list[bytes | str], Bookmark, bool]:
        records: list[bytes | str] = []
        place, seen, size = after.offset, set(after.check.split()), 0
        with closing(db.execute(self._tables.rows, {"session": session, "since": place})) as rows:
            for at, text in rows:
                if at != place:
                    if size >= PORTION_BYTES:
                        return records, Bookmark(after.inode, place, " ".join(sorted(seen))), True
                    place, seen = int(at), set()
                if (name := digest(text := str(text))) not in seen:
                    seen.add(name)
                    records.append(text.encode())
                    size += len(text)
        return records, Bookmark(after.inode, place, " ".join(sorted(seen))), False


def _split(path: str) -> tuple[str, str]:
    file, _, session = path.rpartition("#")
    return (file, session) if file and not os.path.exists(path) else (path, "")


def rows_as_json(file: str, tables: tuple[str, ...], sql: str) -> str:
    with opened(file, tables) as db:
        return msgspec.json.encode(db.execute(sql).fetchall()).decode()


@contextmanager
def opened(file: str, tables: tuple[str, ...]) -> Iterator[sqlite3.Connection]:
    """Read-only, and only these tables: the file may also hold credentials."""
    readable = {*tables, "json_each", "json_tree"}

    def authorise(action: int, table: str | None, column: str | None, schema: str | None, _: str | None) -> int:
        if action == sqlite3.SQLITE_READ:
            return sqlite3.SQLITE_OK if table in readable or schema is None else sqlite3.SQLITE_DENY
        return sqlite3.SQLITE_DENY if action in (sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_PRAGMA) else sqlite3.SQLITE_OK

    try:
        with closing(sqlite3.connect(f"{Path(file).as_uri()}?mode=ro", _BUSY_SECONDS, uri=True)) as db:
            db.text_factory = lambda raw: raw.decode(errors="replace")
            db.execute("SELECT 1 FROM json_each('[]'), json_tree('[]')")  # Their first use reads the schema table.
            db.set_authorizer(authorise)
            yield db
    except sqlite3.Error as error:
        busy = getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED"))
        raise OSError(errno.EBUSY if busy else errno.EBADMSG, str(error)) from None
