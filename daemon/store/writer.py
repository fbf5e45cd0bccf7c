"""The one writer. Work that arrives during a commit shares the next one."""

import sqlite3
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, Generic, TypeVar

import anyio
import msgspec

from forge.config.errors import ForgeError
from forge.daemon.logs import log
from forge.daemon.store.connection import Connection
from forge.daemon.store.recorder import Recorder
from forge.events.log.database import transaction

Result = TypeVar("Result")

MAX_QUEUED_BYTES = 8 * 1024 * 1024
_JOB_BYTES = 4096  # the least that a job counts for, which also bounds their number


class Job(Generic[Result]):
    """Work for the writer's thread. It may raise ForgeError to refuse, but only before it has written anything."""

    def __init__(self, work: Callable[[Recorder], Result]) -> None:
        self.work: Callable[[Recorder], Result] | None = work
        self.done = anyio.Event()
        self.on_done: Callable[[], None] | None = None
        self.value: Result
        self.error: ForgeError | None = None

    async def result(self) -> Result:
        """Returns once the work is on disk."""
        if not self.done.is_set():
            await self.done.wait()
        if self.error:
            raise self.error
        return self.value


class Changes(msgspec.Struct):
    sessions: set[int] = set()
    only_failures: bool = True


class Writer:
    def __init__(self, connection: Connection, recorder: Callable[[sqlite3.Connection], Recorder]) -> None:
        self._connection, self._recorder = connection, recorder
        self._queue: deque[Job[Any]] = deque()
        self._queued_bytes = 0
        self._arrived = anyio.Event()
        self.committed = anyio.Event()  # set, and replaced, after each transaction
        self.failure: str | None = None
        self.unindexed = Changes()  # for the indexes to take
        self._in_bulk = 0

    async def submit(self, work: Callable[[Recorder], Result], size: int = 0) -> Job[Result]:
        """Queue the work. This waits while the queue is full, which is what slows a fast writer down."""
        while self._queued_bytes >= MAX_QUEUED_BYTES:
            await self.committed.wait()
        job = Job(work)
        self._queue.append(job)
        self._queued_bytes += max(size, _JOB_BYTES)
        self._arrived.set()
        return job

    async def write(self, work: Callable[[Recorder], Result], size: int = 0) -> Result:
        return await (await self.submit(work, size)).result()

    async def run(self) -> None:
        while True:
            if not self._queue:
                self._arrived = anyio.Event()
                await self._arrived.wait()
            jobs, self._queue, self._queued_bytes = list(self._queue), deque(), 0
            for changes in await self._connection.run(self._commit, jobs):
                self.unindexed.sessions |= changes.sessions
                self.unindexed.only_failures &= changes.only_failures
            for job in jobs:
                job.work = None
                job.done.set()
            for job in jobs:
                if job.on_done:
                    job.on_done()
            committed, self.committed = self.committed, anyio.Event()
            committed.set()

    async def lull(self, seconds: float, at_most: float, unless: Callable[[], bool] = lambda: False) -> None:
        """Returns once nothing was committed for some seconds."""
        with anyio.move_on_after(at_most):
            while not unless():
                committed = self.committed
                await anyio.sleep(seconds)
                if not committed.is_set():
                    return

    async def drain(self) -> None:
        await (await self.submit(lambda _: None)).done.wait()

    @asynccontextmanager
    async def in_bulk(self) -> AsyncIterator[None]:
        """Joining folders to their repositories looks at every session, so a long run of work does it at its end."""
        self._in_bulk += 1
        try:
            yield
        finally:
            self._in_bulk -= 1
        await (await self.submit(Recorder.fold)).done.wait()

    def _commit(self, db: sqlite3.Connection, jobs: list[Job[Any]]) -> list[Changes]:
        try:
            changes = self._try(db, jobs)
        except Exception as error:
            if len(jobs) > 1:
                # One job's failure must not be the others'.
                return [changes for job in jobs for changes in self._commit(db, [job])]
            jobs[0].error = error if isinstance(error, ForgeError) else internal_error(error)
            if self.failure != jobs[0].error.message:
                self.failure = jobs[0].error.message
                log.error("cannot write", reason=self.failure)
            return []
        self.failure = None
        return [changes]

    def _try(self, db: sqlite3.Connection, jobs: list[Job[Any]]) -> Changes:
        with transaction(db):
            recorder = self._recorder(db)
            for job in jobs:
                assert job.work
                changes = db.total_changes
                try:
                    job.value, job.error = job.work(recorder), None
                except ForgeError as refusal:
                    if db.total_changes != changes:
                        raise
                    job.error = refusal
            recorder.fold(join=not self._in_bulk)
        return Changes(recorder.projector.folded, recorder.only_failures)


def internal_error(error: Exception) -> ForgeError:
    log.error("internal error", exc_info=error)
    return ForgeError("internal_error", f"internal error: {type(error).__name__}", "Report this with forge.log.")
