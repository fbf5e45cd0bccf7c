"""Runs the indexes on threads and a file of their own, so that they never hold up an append."""

import os
import sqlite3
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import anyio
from anyio.abc import Process

from forge.config.errors import ForgeError
from forge.config.paths import Home
from forge.daemon.logs import log
from forge.daemon.store import index_worker
from forge.daemon.store.connection import Connection
from forge.daemon.store.writer import Changes, Writer, internal_error
from forge.events.log.database import open_for_reading, open_index, storage_errors, transaction
from forge.events.log.read import head
from forge.projections import catalog
from forge.projections.engine import indexer
from forge.projections.indexes import INDEXES

_QUIET_SECONDS, _MOST_DELAY_SECONDS = 0.2, 10
_MANY_EVENTS = 1000
_BACKGROUND_NICENESS = 10


class Indexing:
    def __init__(self, home: Home, writer: Writer) -> None:
        self.writing = Connection(partial(open_index, home.index, home.database))
        self.reading = Connection(partial(open_for_reading, home.database, home.index))
        self._home, self._writer = home, writer
        self._worker: Process | None = None
        self._importing: Callable[[], bool] = lambda: False
        self._working = anyio.Lock()
        self._unchecked = True
        self.failure: str | None = None
        self.loss: str | None = None

    @property
    def is_behind(self) -> bool:
        return self._unchecked or bool(self._writer.unindexed.sessions or self._worker) or self._working.locked()

    def may_lack_a_fix(self, session: int) -> bool:
        """Whether the indexes lack more than calls of this session that failed."""
        lacking = self._writer.unindexed
        at_rest = not (self._unchecked or self._worker or self._working.locked())
        return not (at_rest and lacking.only_failures and lacking.sessions <= {session})

    @property
    def has_large_backlog(self) -> bool:
        return self._importing() or bool(self._worker)

    async def open(self) -> None:
        await self.writing
        await self.writing.run(self._install, False)
        await self.reading

    async def run(self, importing: Callable[[], bool]) -> None:
        """Waits for a lull in the appends. A large import is waited for anyway, so it is indexed as it goes."""
        self._importing = importing
        while True:
            began = anyio.current_time()
            await self.try_to_catch_up()
            if importing():  # Each round ends a segment of the search index, and many small ones cost time and space.
                await anyio.sleep_until(began + _QUIET_SECONDS)
            if self.failure:
                await anyio.sleep(_MOST_DELAY_SECONDS)
            elif not self._writer.unindexed.sessions:
                with anyio.move_on_after(_QUIET_SECONDS if self._worker else None):  # An idle worker is to be ended.
                    await self._writer.committed.wait()
            await self._writer.lull(_QUIET_SECONDS, _MOST_DELAY_SECONDS, unless=importing)

    async def try_to_catch_up(self) -> None:
        with suppress(ForgeError):  # `status` shows it.
            await self.catch_up()

    async def catch_up(self) -> None:
        """Returns once all that was in the log at the call is indexed."""
        if not self.is_behind:
            return
        async with self._working:
            sessions, self._writer.unindexed = self._writer.unindexed.sessions, Changes()
            unchecked, self._unchecked = self._unchecked, True
            try:
                await self._update(await self.writing.run(self._behind) if unchecked else sorted(sessions))
            except Exception as error:
                refusal = error if isinstance(error, ForgeError) else internal_error(error)
                self.failure = f"search and mining are behind: {refusal.message}"
                raise refusal from None
            self._unchecked, self.failure = False, None

    async def _update(self, sessions: list[int]) -> None:
        """A large backlog goes to a process, which has an interpreter to itself and gives its memory back."""
        if self._worker or self._importing() or await self.reading.run(_backlog, sessions) > _MANY_EVENTS:
            done = False
            try:
                # If the process fails, the same work is tried here, where a lasting cause gets its proper error.
                with suppress(OSError, anyio.EndOfStream, anyio.BrokenResourceError):
                    done = await self._ask_worker(sessions)
                    return
            finally:
                if not (done and (self._importing() or self._writer.unindexed.sessions)):
                    await self.end_worker()
        await self._update_here(sessions)

    async def _update_here(self, sessions: list[int]) -> None:
        """A hook may be waiting, so the usual single portion takes one hop to each thread."""
        portions = indexer.portions(self.reading.raw, INDEXES, sessions)
        try:
            while not (portion := await self.reading.run(lambda _: next(portions))).is_last:
                await self.writing.run(portion.store)
        except BaseException:
            with anyio.CancelScope(shield=True):
                await self.reading.run(lambda _: portions.close())
            raise
        await self.writing.run(portion.store)

    async def _ask_worker(self, sessions: list[int]) -> bool:
        command = [sys.executable, "-P", "-m", index_worker.__name__, self._home.index, self._home.database]
        if not (worker := self._worker):
            worker = self._worker = await anyio.open_process(command, stderr=subprocess.DEVNULL)
            if not self._importing():
                with suppress(PermissionError):  # The daemon may be nicer than that already.
                    os.setpriority(os.PRIO_PROCESS, worker.pid, _BACKGROUND_NICENESS)
        assert worker.stdin and worker.stdout
        await worker.stdin.send(f"{' '.join(map(str, sessions))}\n".encode())
        return bool(await worker.stdout.receive())

    async def end_worker(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            with anyio.CancelScope(shield=True):
                await worker.aclose()

    async def tidy(self) -> None:
        """In short steps, which give way to any indexing."""
        for step in filter(None, (index.tidy for index in INDEXES)):
            has_more = True
            while has_more and not self.is_behind:
                async with self._working:
                    has_more = await self.writing.run(_try_to_tidy, step)

    async def reset(self) -> None:
        async with self._working:
            self._unchecked = True
            await self.end_worker()
            await self.writing.run(self._install, True)

    def _behind(self, db: sqlite3.Connection) -> list[int]:
        self._install(db, False)
        with transaction(db, write=False):
            return indexer.behind(db)

    def _install(self, db: sqlite3.Connection, anew: bool) -> None:
        with storage_errors():
            try:
                if anew or not self._is_usable(db):
                    indexer.reset(db, INDEXES, catalog.fingerprint())
            finally:
                db.rollback()

    def _is_usable(self, db: sqlite3.Connection) -> bool:
        try:
            with storage_errors():
                if not indexer.is_current(db, catalog.fingerprint()):
                    return False
                reached, end = indexer.reached(db), head(db)
        except ForgeError as error:
            if error.code != "database_damaged":
                raise
            return False
        if reached > end:
            # SQLite takes a damaged WAL for one that ends there, so this is the only sign of the loss.
            self.loss = (
                f"the log had reached position {reached:,}, but this daemon found it at {end:,}: "
                "forge.db is an older copy, or forge.db-wal was damaged"
            )
            log.warning("the log was set back", reached=reached, found=end)
        return reached <= end


def _try_to_tidy(db: sqlite3.Connection, step: Callable[[sqlite3.Connection], bool]) -> bool:
    with suppress(sqlite3.Error):  # Whatever needs the indexes reports a full disk or damage.
        return step(db)
    return False


def _backlog(db: sqlite3.Connection, sessions: list[int]) -> int:
    with storage_errors():
        return indexer.backlog(db, sessions)
