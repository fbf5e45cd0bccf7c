"""The database as the rest of the daemon sees it."""

import ctypes
import gc
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Self, TypeVar

import anyio

from forge.config.errors import ForgeError
from forge.config.paths import Home
from forge.config.settings import SettingsFile
from forge.daemon.logs import log
from forge.daemon.store import former_findings, home_projects
from forge.daemon.store.connection import Connection
from forge.daemon.store.indexing import Indexing
from forge.daemon.store.recorder import Recorder, now
from forge.daemon.store.redacting import redact_stored
from forge.daemon.store.writer import Writer
from forge.events.log import carried, erase
from forge.events.log.database import get_meta, open_for_reading, open_for_writing, transaction
from forge.events.log.read import head
from forge.events.log.streams import current_readings
from forge.events.operation import Operation
from forge.projections import catalog
from forge.projections.engine import forks
from forge.projections.engine.projector import Projector, unfolded
from forge.projections.findings import identity
from forge.projections.query import Caller

Result = TypeVar("Result")
_REFOLD_SECONDS, _QUIET_SECONDS = 0.05, 2


class Store:
    def __init__(self, home: Home, settings: SettingsFile, writing: Connection, origin: str) -> None:
        self.home, self.settings, self.origin, self._writing = home, settings, origin, writing
        self.writer = Writer(writing, lambda db: Recorder(db, origin, settings))
        # Scans of the log have a connection of their own, so that they never hold up a quick query.
        self._quick, self._scanning = (
            Connection(partial(open_for_reading, home.database, home.index)) for _ in range(2)
        )
        self.indexing = Indexing(home, self.writer)
        self._folding = anyio.Lock()
        self._unfolded = True
        self._is_rebuilding = False

    @classmethod
    async def open(cls, home: Home, settings: SettingsFile) -> Self:
        writing = Connection(partial(open_for_writing, home.database))
        await writing
        try:
            await writing.run(partial(redact_stored, home))
            return cls(home, settings, writing, await writing.run(partial(_install, home, settings)))
        except BaseException:
            await writing.close()
            raise

    async def __aenter__(self) -> Self:
        try:
            await self.indexing.open()
            await self._quick
            await self._scanning
            if await self.read(erase.has_traces):
                with suppress(ForgeError):  # On a full disk, the next start tries again.
                    await self.remove_traces()
        except BaseException:
            await self.__aexit__()  # A connection's thread would keep the process alive.
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        with anyio.CancelScope(shield=True):
            await self.indexing.end_worker()
            for connection in (self._writing, self.indexing.writing):
                with suppress(ValueError):  # It is not open if the start failed.
                    await connection.run(erase.tidy_wal)
            for connection in self._connections:
                await connection.close()

    @property
    def _connections(self) -> tuple[Connection, ...]:
        """A reader is last, since closing it last keeps the WAL files, without which a sandbox could not read."""
        return self.indexing.writing, self._writing, self.indexing.reading, self._scanning, self._quick

    @property
    def is_at_long_work(self) -> bool:
        """Whether a large import, a rebuild or the indexing of a large backlog is under way."""
        return self._is_rebuilding or self.indexing.has_large_backlog

    async def rest(self) -> None:
        """Tidies the indexes and gives memory back whenever the daemon has nothing to do."""
        rested_at = None
        while True:
            seen = self._uses()
            await anyio.sleep(_QUIET_SECONDS)
            if self._uses() == seen != rested_at:
                await self.indexing.tidy()
                for connection in self._connections:
                    await connection.run(lambda db: db.execute("PRAGMA shrink_memory").close())
                identity.RECENT.clear()
                gc.collect()
                # glibc keeps freed memory unless it is asked. Other C libraries lack the function, and the habit.
                getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
                rested_at = self._uses()

    def _uses(self) -> int:
        return sum(connection.uses for connection in self._connections)

    async def read(self, work: Callable[[sqlite3.Connection], Result], scans: bool = False) -> Result:
        def in_snapshot(db: sqlite3.Connection) -> Result:
            with transaction(db, write=False):
                return work(db)

        return await (self._scanning if scans else self._quick).run(in_snapshot)

    async def answer(self, query: Operation, params: Caller) -> Any:
        if query.indexed:
            await self.indexes_ready(required=query.scans)
        return await self.read_views(lambda db: catalog.answer(db, self.settings, query, params), query.scans)

    async def read_views(self, work: Callable[[sqlite3.Connection], Result], scans: bool = False) -> Result:
        def unless_rebuilding(db: sqlite3.Connection) -> list[Result]:
            head(db)  # The first read fixes the snapshot; a rebuild that starts after the next line cannot affect it.
            return [] if self._unfolded else [work(db)]

        while True:
            await self.views_ready()
            for result in await self.read(unless_rebuilding, scans):
                return result

    async def indexes_ready(self, required: bool) -> None:
        """Unless they are `required`, a failure to write them (a full disk) leaves a query with what they hold."""
        await self.views_ready()
        await (self.indexing.catch_up() if required else self.indexing.try_to_catch_up())

    async def views_ready(self) -> None:
        """Fold the sessions that have no checkpoint, a few at a time so that appends go on meanwhile."""
        if not self._unfolded:
            return
        async with self._folding:
            sessions = await self.read(unfolded)
            self._is_rebuilding = bool(sessions)
            async with self.writer.in_bulk():
                while sessions:
                    sessions = await self.writer.write(partial(_refold_some, sessions))
            self._unfolded = self._is_rebuilding = False

    async def fold_unfolded(self) -> None:
        try:
            await self.views_ready()
        except ForgeError as error:
            log.error("cannot rebuild the views", reason=error.message)

    async def rebuild(self) -> None:
        async with self._folding:
            self._unfolded = self._is_rebuilding = True
            await self.writer.write(_reset)
            await self.indexing.reset()
        await self.indexes_ready(required=True)

    async def remove_traces(self) -> None:
        # Terms cannot be taken out of the search index one by one, so it is made anew in the background.
        await self.indexing.reset()
        await self._writing.run(erase.remove_traces)


def _install(home: Home, settings: SettingsFile, db: sqlite3.Connection) -> str:
    origin: str = get_meta(db, "origin")
    with transaction(db):
        try:
            settings.keep_own()
            _unpack_backup(home, settings, db)
        except OSError as error:
            raise ForgeError("storage_failed", f"cannot write in {home.root}: {error}", "Check FORGE_HOME.") from None
        Projector(db, catalog.VIEWS).install(catalog.fingerprint())
        recorder = Recorder(db, origin, settings)
        former_findings.note(recorder, home.index)
        home_projects.separate(recorder)
        recorder.fold()
    return origin


def _unpack_backup(home: Home, settings: SettingsFile, db: sqlite3.Connection) -> None:
    """Whoever could put a backup here could write receipts too. Where some are left, they know of later revocations."""
    if packed := get_meta(db, carried.KEY):
        found = carried.unpack(packed)
        carried.restore_exclude(found, settings)
        if not carried.receipts_folder(home).exists():
            carried.restore_receipts(found, home)
        db.execute("DELETE FROM meta WHERE key = ?", (carried.KEY,))


def _reset(recorder: Recorder) -> None:
    recorder.fold()
    recorder.projector.reset()


def _refold_some(sessions: list[int], recorder: Recorder) -> list[int]:
    """Returns those that are left."""
    recorder.fold(join=False)
    left, deadline = list(sessions), time.monotonic() + _REFOLD_SECONDS
    while left and time.monotonic() < deadline:
        recorder.projector.refold(left.pop())
    return left


def erase_sessions(sessions: list[int], recorder: Recorder) -> None:
    db = recorder.db
    recorder.fold()
    for session in sessions:
        for stream in current_readings(db, session):
            forks.reconsider(db, stream, [])  # A rebuild may just have dropped what says who copied whom.
    erase.erase(db, recorder.origin, {session: forks.originals(db, session) for session in sessions}, now())
    related = {other for session in sessions for other in forks.related_sessions(db, session)}
    for session in sorted(related.union(sessions)):
        recorder.projector.refold(session)
