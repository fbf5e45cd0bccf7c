"""What one transaction records, and what it turns away."""

import sqlite3
import time
from enum import Enum, auto
from functools import cached_property

import msgspec

from forge.config.errors import ForgeError
from forge.config.settings import Settings, SettingsFile
from forge.daemon.store import joining
from forge.daemon.store.excluding import Excluding
from forge.events.log import ids, pauses
from forge.events.log.append import Stored, append, erased
from forge.events.log.database import get_meta, scalar, set_meta
from forge.events.log.streams import SessionRow, find_session
from forge.events.model import DECISIONS, ERASED, TOMBSTONE, Batch, Event, Stretch, digest, within
from forge.events.types import failed
from forge.projections.catalog import VIEWS
from forge.projections.engine.projector import Projector

_UNTELLING = ("tool/call", "assistant/message", "step/end", "notice/given")


class Refused(Enum):
    FORGOTTEN = auto()
    EXCLUDED = auto()


def _is_no_fix(event: Event) -> bool:
    return event.type in _UNTELLING or (event.type == "tool/result" and failed(event.data))


def now() -> int:
    return time.time_ns() // 1_000_000


def exclusions(settings: Settings) -> str:
    """Refusals are remembered under this digest, so that they lapse when the setting changes."""
    return digest(repr(sorted(settings.exclude)))


class Recorder:
    def __init__(self, db: sqlite3.Connection, origin: str, settings: SettingsFile) -> None:
        self.db, self.origin, self._settings = db, origin, settings
        self.projector = Projector(db, VIEWS)
        self._unfolded: list[Stored] = []
        self.only_failures = True  # No call has worked in what was stored, and nobody has spoken.

    @cached_property
    def settings(self) -> Settings:
        return self._settings.current()

    @cached_property
    def _pauses(self) -> list[Stretch]:
        return pauses.ended(self.db)

    @cached_property
    def _excluding(self) -> Excluding:
        return Excluding(self.db, self.settings.exclude)

    def require_recording(self) -> None:
        if pauses.paused_since(self.db) is not None:
            raise ForgeError("paused", "recording is paused; nothing was stored", "Run `forge-cli resume`.")

    def record(self, batch: Batch, folder: str | None = None) -> Stored | Refused:
        """`folder` is where the session last worked, which may have been excluded since it went there."""
        session = find_session(self.db, batch, self.origin)
        if self._is_forgotten(batch, session):
            return Refused.FORGOTTEN
        if self.settings.exclude and not batch.team:
            entered = self._excluding.entered_at(batch, session.cwd if session else None, folder)
            if entered is not None:
                # A transcript gives the same whether it is read at once or in pieces. An append is all or nothing.
                if entered and (batch.reading or batch.origin):
                    self.store(msgspec.structs.replace(batch, events=batch.events[:entered], packed=None), session)
                return Refused.EXCLUDED
        return self.store(batch, session)

    def store(self, batch: Batch, session: SessionRow | None) -> Stored:
        """Without asking whether the session may be recorded."""
        if batch.reading and not batch.origin and self._pauses:
            self._blank_paused(batch)
        if batch.session == DECISIONS:
            self._keep_clock(batch)
        stored = append(self.db, self.origin, session and session.key, batch)
        self._unfolded.append(stored)
        self.only_failures &= all(map(_is_no_fix, stored.events))
        return stored

    def keeps_text_of(self, batch: Batch) -> bool:
        """Whether a batch that was just recorded has a tombstone or a blank that came too late to keep text out."""
        blanks = [event for event in batch.events if event.type in (TOMBSTONE, ERASED)]
        if not blanks or not (session := find_session(self.db, batch, self.origin)) or session.forgotten:
            return False
        is_tombstone = any(event.type == TOMBSTONE for event in blanks)
        return is_tombstone or bool(ids.unblanked(self.db, session.key, (event.id for event in blanks)))

    def fold(self, join: bool = True) -> None:
        """Folding waits until the end of the transaction, so that appends to one session share the work."""
        unfolded, self._unfolded = self._unfolded, []
        self.projector.advance(unfolded)
        if join:
            joining.join(self.db)

    def _keep_clock(self, batch: Batch) -> None:
        """A Lamport clock: a ledger change made here comes after every one that this machine has seen."""
        if changes := [event.data for event in batch.events if event.type == "tool-candidate/change"]:
            clock = int(get_meta(self.db, "clock") or 0)
            for change in changes:
                if not batch.origin:
                    change["clock"], change["origin"], batch.packed = clock + 1, self.origin, None
                clock = max(clock, change.get("clock", 0))
            set_meta(self.db, "clock", str(clock))

    def _is_forgotten(self, batch: Batch, session: SessionRow | None) -> bool:
        if session:
            # An exported tombstone deletes nothing here: only `forget` does.
            if session.forgotten or any(event.type == TOMBSTONE for event in batch.events):
                return True
        elif any(
            scalar(self.db, "SELECT 1 FROM sessions WHERE id = ? AND forgotten", event.data["parent"])
            for event in batch.events
            if event.type == "session/start" and event.data.get("parent")
        ):
            return True
        sql = "SELECT 1 FROM team_forgotten WHERE remote = ? AND id = ?"
        return bool(batch.team and scalar(self.db, sql, batch.team, batch.session))

    def _blank_paused(self, batch: Batch) -> None:
        """The ids stay, so that an export keeps these records out of the log that is restored from it."""
        for index, event in enumerate(batch.events):
            if event.type != "session/start" and within(event.time, self._pauses):
                batch.events[index], batch.packed = erased(event), None
