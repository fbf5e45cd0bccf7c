"""Indexes that cost too much to keep in the log's transaction. They trail it, in a file of their own."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Any, Generic, TypeVar

from forge.projections.view import State, TurnEvent

Row = TypeVar("Row")
TableRow = tuple[str, tuple[Any, ...]]  # a table and its values
# A statement can make FTS5 write out a segment, so texts go in as few as SQLite allows.
TEXTS_AT_ONCE = 15_000


@dataclass(frozen=True)
class Index(Generic[State, Row]):
    """`derive` gets the same events as a fold does. `clear` comes first when a session's history has changed.

    After a crash, `store` may be given rows that it already holds.
    """

    name: str
    schema: str
    state: type[State]
    derive: Callable[[int, State, list[TurnEvent]], Iterable[Row]]
    store: Callable[[sqlite3.Connection, list[Row]], None]
    clear: Callable[[sqlite3.Connection, int], None]
    with_rewound: bool = False  # whether it also gets the events that a rewind has undone
    tidy: Callable[[sqlite3.Connection], bool] | None = None  # a short step of upkeep; True if more is left


def insert_many(db: sqlite3.Connection, into: str, rows: Sequence[tuple[Any, ...]], at_once: int = 64) -> None:
    """Other threads run for a whole statement, so it has many rows. A longer one takes more to prepare than to run."""
    batches = (rows[start : start + at_once] for start in range(0, len(rows), at_once))
    for count, alike in groupby(batches, len):
        marks = f"(?{', ?' * (len(rows[0]) - 1)})"
        db.executemany(f"{into} VALUES {', '.join([marks] * count)}", ([*chain(*batch)] for batch in alike))


def store_rows(tables: Sequence[str], db: sqlite3.Connection, rows: list[TableRow]) -> None:
    for table in tables:
        insert_many(db, f"INSERT OR REPLACE INTO {table}", [row for its_table, row in rows if its_table == table])


def clear_rows(tables: Sequence[str], db: sqlite3.Connection, session: int) -> None:
    for table in tables:
        db.execute(f"DELETE FROM {table} WHERE session = ?", (session,))
