"""Runs every view's fold over one session, and keeps one view's failure from the others and from the log."""

import os
import sqlite3
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from forge.events.model import Event
from forge.projections.engine import tables
from forge.projections.engine.timeline import Timeline
from forge.projections.view import NoState, Rows, View

SCHEMA = (
    "CREATE TABLE fold_checkpoints (session INTEGER PRIMARY KEY, generation INTEGER, checkpoint BLOB NOT NULL)",
    "CREATE TABLE fold_faults (session INTEGER, view TEXT, fault TEXT, PRIMARY KEY (session, view)) WITHOUT ROWID",
)
# What a fold, or a value that it put in a row, can cause. A failing disk is not among them.
_UNSTORABLE = (sqlite3.ProgrammingError, sqlite3.InterfaceError, sqlite3.IntegrityError)


class Checkpoint(msgspec.Struct, array_like=True):
    """Where a session's folds stand, and the shape of the history that they have seen."""

    readings: list[int]
    copied_until: dict[int, int]
    unsettled: bool = False
    timeline: Timeline = msgspec.field(default_factory=Timeline)
    states: dict[str, msgspec.Raw] = {}
    broken: list[str] = []
    has_rows: bool = False  # Until then, no fold need look for a row in its table.
    # New whenever the session is folded from its start, which tells the indexes to do the same.
    generation: int = msgspec.field(default_factory=lambda: int.from_bytes(os.urandom(7)))


_DECODER = msgspec.msgpack.Decoder(Checkpoint)


def load_checkpoint(db: sqlite3.Connection, session: int) -> Checkpoint | None:
    row = db.execute("SELECT checkpoint FROM fold_checkpoints WHERE session = ?", (session,)).fetchone()
    return _DECODER.decode(row[0]) if row else None


class Folding:
    def __init__(self, db: sqlite3.Connection, views: Sequence[View[Any, Any]], session: int, at: Checkpoint) -> None:
        self._db, self._session, self.checkpoint = db, session, at
        self._is_first, at.has_rows = not at.has_rows, True
        self._views: list[tuple[View[Any, Any], Any, Rows[Any]]] = []
        for view in views:
            self._guarded(view, self._load_view, view)

    def fold(self, events: list[Event], copied: bool = False) -> None:
        numbered = [(0, event) for event in events] if copied else self.checkpoint.timeline.place(events)
        for view, state, rows in self._views:
            if view.inherits or not copied:
                self._guarded(view, view.fold, state, rows, numbered)

    def revise_usage(self, correction: Event) -> None:
        timeline = self.checkpoint.timeline
        assert timeline.step
        step, turn, old = timeline.step
        timeline.step = (step, turn, correction.data)
        for view, _, rows in self._views:
            if view.revise_usage:
                self._guarded(view, view.revise_usage, rows, turn, old, correction.data)

    def save(self) -> None:
        for view, state, rows in self._views:
            self._guarded(view, self._save_view, view, state, rows)
        encoded = msgspec.msgpack.encode(self.checkpoint)
        row = (self._session, self.checkpoint.generation, encoded)
        self._db.execute("INSERT OR REPLACE INTO fold_checkpoints VALUES (?, ?, ?)", row)

    def _load_view(self, view: View[Any, Any]) -> None:
        saved = self.checkpoint.states.get(view.name)
        state = view.state() if saved is None else msgspec.msgpack.decode(saved, type=view.state)
        rows = Rows(None) if self._is_first else tables.rows_of(self._db, view, self._session)
        self._views.append((view, state, rows))

    def _save_view(self, view: View[Any, Any], state: Any, rows: Rows[Any]) -> None:
        tables.save(self._db, view, self._session, rows)
        if view.state is not NoState:
            self.checkpoint.states[view.name] = msgspec.Raw(msgspec.msgpack.encode(state))

    def _guarded(self, view: View[Any, Any], work: Callable[..., None], *arguments: Any) -> None:
        if view.name in self.checkpoint.broken:
            return
        try:
            work(*arguments)
        except Exception as error:
            if isinstance(error, sqlite3.Error) and not isinstance(error, _UNSTORABLE):
                raise
            self.checkpoint.broken.append(view.name)
            fault = (self._session, view.name, repr(error)[:200])
            self._db.execute("INSERT OR REPLACE INTO fold_faults VALUES (?, ?, ?)", fault)
