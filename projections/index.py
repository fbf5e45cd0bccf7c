"""Indexes that cost too much to keep in the log's transaction. They trail it, in a file of their own."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Generic, TypeVar

from forge.projections.view import State, TurnEvent

Row = TypeVar("Row")
_VALUES_PER_STATEMENT = 30_000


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


def insert_many(db: sqlite3.Connection, into: str, rows: Sequence[tuple[Any, ...]]) -> None:
    """Unlike `executemany`, this lets other threads run for a whole statement, not for one row at a time."""
    width = len(rows[0]) if rows else 1
    step = _VALUES_PER_STATEMENT // width
    for start in range(0, len(rows), step):
        some = rows[start : start + step]
        marks = f"(?{', ?' * (width - 1)})"
        db.execute(f"{into} VALUES {', '.join([marks] * len(some))}", list(chain.from_iterable(some)))
