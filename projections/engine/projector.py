"""Brings the views up to date with the log, inside the transaction that appended to it."""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any

from forge.events.log.append import Stored
from forge.events.log.database import column, get_meta, scalar, set_meta
from forge.events.log.streams import current_readings
from forge.events.model import DECISIONS, FILE_START, REWIND, STRAY, Event
from forge.projections.engine import forks, tables
from forge.projections.engine.folding import SCHEMA as FOLDING_SCHEMA
from forge.projections.engine.folding import Checkpoint, Folding, load_checkpoint
from forge.projections.engine.history import History
from forge.projections.engine.revisions import Corrections
from forge.projections.view import View


def unfolded(db: sqlite3.Connection) -> list[int]:
    return column(db, "SELECT key FROM sessions WHERE key NOT IN (SELECT session FROM fold_checkpoints)")


class Projector:
    def __init__(self, db: sqlite3.Connection, views: Sequence[View[Any, Any]]) -> None:
        self._db, self._views = db, views
        self.folded: set[int] = set()

    def install(self, fingerprint: str) -> None:
        """Drop the views if other code made them. Every session is then `unfolded`."""
        if get_meta(self._db, "views") != fingerprint:
            self.reset()
            set_meta(self._db, "views", fingerprint)

    def reset(self) -> None:
        db = self._db
        derived = "SELECT name FROM sqlite_master WHERE type = 'table' AND (name GLOB 'view_*' OR name GLOB 'fold_*')"
        for table in column(db, derived):
            db.execute(f'DROP TABLE "{table}"')
        for statement in (*FOLDING_SCHEMA, forks.SCHEMA):
            db.execute(statement)
        for view in self._views:
            tables.create(db, view)

    def advance(self, appended: Iterable[Stored]) -> None:
        """Fold only the new events where they extend a session's history; otherwise fold the session again."""
        db = self._db
        by_session: dict[int, list[Stored]] = {}
        for stored in appended:
            if stored.events or stored.created:
                by_session.setdefault(stored.session, []).append(stored)
                if stored.stream and stored.transcript:
                    forks.reconsider(db, stored.stream, stored.events)
        self.folded.update(by_session)
        related: set[int] = set()
        for session, added in by_session.items():
            if not self._extend(session, added):
                self.refold(session)
            if any(stored.transcript for stored in added):
                related.update(forks.related_sessions(db, session))
        for session in related - by_session.keys():
            checkpoint = load_checkpoint(db, session)
            if checkpoint and checkpoint.copied_until != forks.copied_until(db, session):
                self.refold(session)

    def refold(self, session: int) -> None:
        db = self._db
        self.folded.add(session)
        for view in self._views:
            tables.clear(db, view, session)
        db.execute("DELETE FROM fold_faults WHERE session = ?", (session,))
        for stream in current_readings(db, session):
            forks.reconsider(db, stream, [])
        history = History(db, session)
        folding = Folding(db, self._views_for(session), session, Checkpoint(history.readings, history.copied_until))
        for run in history:
            folding.fold(run.events, run.copied)
        folding.checkpoint.unsettled = history.unsettled
        folding.save()

    def _views_for(self, session: int) -> list[View[Any, Any]]:
        name, team = self._db.execute("SELECT id, team FROM sessions WHERE key = ?", (session,)).fetchone()
        apply = ("decisions",) if name == DECISIONS else ("sessions",) if team else ("sessions", "own sessions")
        return [view for view in self._views if view.over in ("all", *apply)]

    def _extend(self, session: int, added: list[Stored]) -> bool:
        db = self._db
        if added[0].created and not added[0].team:
            checkpoint = Checkpoint([added[0].stream] if added[0].transcript and added[0].stream else [], {})
        elif (saved := load_checkpoint(db, session)) and not saved.unsettled:
            checkpoint = saved
        else:
            return False
        read = {stored.stream for stored in added if stored.transcript}
        if read and (read != set(checkpoint.readings[-1:]) or checkpoint.readings != current_readings(db, session)):
            return False
        if checkpoint.readings and checkpoint.copied_until != forks.copied_until(db, session):
            return False

        events = [event for stored in added for event in stored.events]
        if any(event.type == REWIND for event in events) or (read and self._is_out_of_order(added, events)):
            return False
        corrections = Corrections()
        corrections.note(events)
        events = corrections.apply(events)
        if not all(_revises_latest_step(checkpoint, *each) for each in corrections.latest.items()):
            return False
        folding = Folding(db, self._views_for(session), session, checkpoint)
        for correction in corrections.latest.values():
            folding.revise_usage(correction)
        folding.fold(events)
        folding.save()
        return True

    def _is_out_of_order(self, added: list[Stored], events: list[Event]) -> bool:
        """Whether the events come from a further file of the session, whose place depends on its time."""
        files = sum(event.id.startswith(FILE_START) for event in events)
        sql = f"SELECT 1 FROM streams WHERE session = ? AND part GLOB '{STRAY}*'"
        return files > added[0].created or bool(scalar(self._db, sql, added[0].session))


def _revises_latest_step(checkpoint: Checkpoint, original: str, correction: Event) -> bool:
    if not checkpoint.timeline.step:
        return False
    step, _, old = checkpoint.timeline.step
    is_step = correction.type == "step/end" and not (correction.data.get("compaction") or old.get("compaction"))
    return is_step and original == step
