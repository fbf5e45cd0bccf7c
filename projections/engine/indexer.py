"""Brings the indexes up to the views. Its connections see both the index file and the log."""

import sqlite3
from collections import defaultdict
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import msgspec

from forge.events import zstd
from forge.events.log.database import as_list, column, get_meta, scalar, transaction
from forge.projections.engine.history import History
from forge.projections.engine.timeline import Timeline
from forge.projections.index import Index, insert_many

_SCHEMA = """
CREATE TABLE index_edition (edition TEXT);
CREATE TABLE index_checkpoints (
    session INTEGER PRIMARY KEY, generation INTEGER, position INTEGER, checkpoint BLOB, fault TEXT
);
"""
_PORTION_BYTES = 1_500_000
_LAST_POSITION = "(SELECT max(last) FROM streams JOIN blocks ON stream = key WHERE streams.session = folded.session)"


class _Checkpoint(msgspec.Struct):
    timeline: Timeline = msgspec.field(default_factory=Timeline)
    states: dict[str, msgspec.Raw] = {}


def edition(db: sqlite3.Connection, fingerprint: str) -> str:
    """An index is of no use once its code or its log is another, and must not be kept once a session is forgotten."""
    forgotten = scalar(db, "SELECT count(*) FROM sessions WHERE forgotten")
    return f"{fingerprint} {get_meta(db, 'origin')} {get_meta(db, 'backup')} {forgotten}"


def is_current(db: sqlite3.Connection, fingerprint: str) -> bool:
    has_tables = scalar(db, "SELECT count(*) FROM pragma_table_list WHERE name = 'index_edition'")
    return bool(has_tables) and scalar(db, "SELECT edition FROM index_edition") == edition(db, fingerprint)


def reached(db: sqlite3.Connection) -> int:
    """The highest position that was indexed."""
    return scalar(db, "SELECT max(position) FROM index_checkpoints") or 0


def behind(db: sqlite3.Connection) -> list[int]:
    return column(
        db,
        f"""SELECT session FROM fold_checkpoints AS folded LEFT JOIN index_checkpoints AS indexed USING (session)
            WHERE indexed.generation IS NOT folded.generation OR position < {_LAST_POSITION}""",
    )


def backlog(db: sqlite3.Connection, sessions: list[int]) -> int:
    """How many events of some sessions are still to be indexed."""
    sql = """SELECT sum(last - first + 1) FROM fold_checkpoints
             LEFT JOIN index_checkpoints AS indexed USING (session, generation) JOIN streams USING (session)
             JOIN blocks ON stream = key AND last > coalesce(indexed.position, 0)
             WHERE session IN (SELECT value FROM json_each(?))"""
    return scalar(db, sql, as_list(sessions)) or 0


def reset(db: sqlite3.Connection, indexes: Sequence[Index[Any, Any]], fingerprint: str) -> None:
    """Outside a transaction: start empty, and leave no byte of what was there."""
    # Copying a new file over the old one also works on damaged tables, which cannot be dropped.
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as empty:
        empty.execute("PRAGMA auto_vacuum = FULL")  # When FTS5 merges segments, it frees as many pages as it writes.
        empty.executescript(_SCHEMA + "".join(index.schema for index in indexes))
        empty.execute("INSERT INTO index_edition VALUES (?)", (edition(db, fingerprint),))
        empty.backup(db)
    db.executescript("VACUUM main; PRAGMA main.wal_checkpoint(TRUNCATE);")


@dataclass
class Portion:
    """What one transaction adds to the indexes."""

    indexes: Sequence[Index[Any, Any]]
    size: int = 0  # of the events that it comes from
    cleared: list[int] = field(default_factory=list)
    rows: defaultdict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))
    checkpoints: list[tuple[Any, ...]] = field(default_factory=list)
    is_last: bool = False

    def store(self, db: sqlite3.Connection) -> None:
        with transaction(db, write=False):
            for index in self.indexes:
                for session in self.cleared:
                    index.clear(db, session)
                index.store(db, self.rows[index.name])
            insert_many(db, "INSERT OR REPLACE INTO index_checkpoints", self.checkpoints)


def portions(
    db: sqlite3.Connection, indexes: Sequence[Index[Any, Any]], sessions: list[int]
) -> Generator[Portion, None, None]:
    """Only reads, so that one portion can be derived while the one before is stored."""
    portion = Portion(indexes)
    for session in sessions:
        with transaction(db, write=False):
            portion = yield from _derive(db, session, portion)
    portion.is_last = True
    yield portion


def _derive(db: sqlite3.Connection, session: int, portion: Portion) -> Generator[Portion, None, Portion]:
    """Yields the portions that fill up, and returns the one that is still open."""
    sql = f"SELECT generation, coalesce({_LAST_POSITION}, 0) FROM fold_checkpoints AS folded WHERE session = ?"
    if not (folded := db.execute(sql, (session,)).fetchone()):
        return portion
    sql = "SELECT position, checkpoint, fault FROM index_checkpoints WHERE session = ? AND generation = ?"
    after, saved, fault = db.execute(sql, (session, folded[0])).fetchone() or (0, None, None)
    if saved and after >= folded[1]:
        return portion
    checkpoint = msgspec.msgpack.decode(zstd.decompress(saved), type=_Checkpoint) if saved else _Checkpoint()
    states = [
        (index, msgspec.msgpack.decode(checkpoint.states[index.name], type=index.state) if saved else index.state())
        for index in portion.indexes
    ]
    has_rows = saved or scalar(db, "SELECT 1 FROM index_checkpoints WHERE session = ?", session)
    portion.cleared += [session] if has_rows and not saved else []
    try:
        for run in () if fault else History(db, session, after):
            portion.size += len(msgspec.msgpack.encode(run.events))
            numbered = [] if run.copied else checkpoint.timeline.place(run.events)
            standing = [each for each in numbered if not each[1].rewound]
            for index, state in states:
                portion.rows[index.name] += index.derive(session, state, numbered if index.with_rewound else standing)
            if portion.size >= _PORTION_BYTES:
                # Should the rest never be stored, this says that there are rows to clear.
                portion.checkpoints += [] if has_rows else [(session, None, 0, None, None)]
                yield portion
                portion = Portion(portion.indexes)
    except sqlite3.Error:
        raise
    except Exception as error:
        fault = repr(error)[:200]  # One session's fault must not keep the others from being indexed.
    checkpoint.states = {index.name: msgspec.Raw(msgspec.msgpack.encode(state)) for index, state in states}
    portion.checkpoints.append((session, *folded, zstd.compress(msgspec.msgpack.encode(checkpoint), 1), fault))
    return portion
