"""Brings the log up to date with some files. Import and tailing are both this."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import aclosing, suppress
from functools import partial
from stat import S_ISREG
from weakref import WeakValueDictionary

import anyio
import msgspec

from forge.config.errors import ForgeError
from forge.daemon.sources import readers, restoring
from forge.daemon.sources.discovery import Source, unreadable
from forge.daemon.sources.reader import Chunk, Task
from forge.daemon.store.recorder import Recorder, Refused, exclusions, now
from forge.daemon.store.store import Store
from forge.daemon.store.writer import Job, internal_error
from forge.events.log import cursors, pauses
from forge.events.log.blocks import unpack
from forge.events.log.cursors import Cursor, Stamp
from forge.events.log.database import scalar

_LARGE_BYTES = 8 * 1024 * 1024
_BYTES_FOR_A_FILE = 8192  # Opening a file and starting its session take as long as reading this much.
_IN_THREADS, _IN_PROCESSES = 6, 32  # files at once, which then share a commit
_FILE_FAULTS = ("unreadable", "reader_failed", "internal_error")


class Progress(msgspec.Struct, rename="camel"):
    files: int = 0
    files_done: int = 0
    bytes: int = 0
    bytes_done: int = 0


class Tailer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._locks: WeakValueDictionary[str, anyio.Lock] = WeakValueDictionary()
        self._large_import = anyio.Lock()
        self._failures: dict[str, tuple[Stamp | None, ForgeError]] = {}
        self.progress = Progress()
        self.unforgotten: set[str] = set()  # sessions that hold text here which an export has blanked

    def problems(self) -> list[str]:
        return list(dict.fromkeys(error.message for _, error in self._failures.values()))[:5]

    @property
    def behind(self) -> bool:
        """Whether some file failed for a reason that can pass without the file changing, such as a full disk."""
        return any(error.code not in _FILE_FAULTS for _, error in self._failures.values())

    async def read(
        self, sources: list[Source], again: bool = False, retry: bool = False, restore: bool = False
    ) -> list[ForgeError]:
        """Return, with the failures, once all that the files held is stored."""
        if retry:
            self._failures.clear()
        exports = [path for path, host in sources if host == "export"]
        try:
            async with restoring.around_import(self._store, exports, restore):
                await self._read(sources, again)
        except ForgeError as error:
            return [error]
        return [self._failures[source.path][1] for source in sources if source.path in self._failures]

    async def _read(self, sources: list[Source], again: bool) -> None:
        if again:
            async with self._large_import:
                await self._store.writer.write(partial(_start_over, sources))
        behind = await self._behind(sources)
        if sum(behind.values()) + _BYTES_FOR_A_FILE * len(behind) < _LARGE_BYTES:
            await self._read_all(behind, readers.in_thread, _IN_THREADS, Progress())
            return
        async with self._large_import, readers.in_processes() as reader:
            behind = await self._behind(sources)
            self.progress = Progress(files=len(behind), bytes=sum(behind.values()))
            try:
                await self._read_all(behind, reader, _IN_PROCESSES, self.progress)
            finally:
                self.progress = Progress()

    async def _behind(self, sources: list[Source]) -> dict[Source, int]:
        """The files that have changed, each with the number of bytes to read."""
        under = exclusions(self._store.settings.current())
        return await self._store.read(partial(self._changed, sources, under), scans=len(sources) > 50)

    def _changed(self, sources: list[Source], under: str, db: sqlite3.Connection) -> dict[Source, int]:
        if pauses.paused_since(db) is not None:
            return {}
        changed = {}
        for source, cursor in zip(sources, cursors.load(db, [source.path for source in sources]), strict=True):
            stamp = _stamp(source.path)
            failed_at, failure = self._failures.get(source.path, (None, None))
            if failure and failure.code in _FILE_FAULTS and failed_at == stamp:
                continue
            if stamp and stamp != cursor.stamp and cursor.refused_under != under:
                changed[source] = stamp[0] - cursor.offset if cursor.offset <= stamp[0] else stamp[0]
        return changed

    async def _read_all(
        self, behind: dict[Source, int], reader: readers.Reader, at_once: int, progress: Progress
    ) -> None:
        async def work(queue: Iterator[Source]) -> None:
            for source in queue:
                async with self._locks.setdefault(source.path, anyio.Lock()):
                    await self._try(source, reader, progress)
                progress.files_done += 1

        queue = iter(behind)
        async with anyio.create_task_group() as tasks:
            for _ in range(min(len(behind), at_once)):
                tasks.start_soon(work, queue)

    async def _try(self, source: Source, reader: readers.Reader, progress: Progress) -> None:
        stamp = _stamp(source.path)
        self._failures.pop(source.path, None)
        try:
            await self._read_file(source, stamp, reader, progress)
        except FileNotFoundError:
            pass  # What was read of it stays in the log.
        except OSError as error:
            self._failures[source.path] = stamp, unreadable(source.path, error)
        except Exception as error:
            self._failures[source.path] = stamp, error if isinstance(error, ForgeError) else internal_error(error)

    async def _read_file(self, source: Source, stamp: Stamp | None, reader: readers.Reader, progress: Progress) -> None:
        (cursor,), paused = await self._store.read(lambda db: (cursors.load(db, [source.path]), pauses.ended(db)))
        if cursor.stamp == stamp:
            return
        task = Task(os.fsencode(source.path), source.host, cursor, self._store.settings.current(), tuple(paused))
        store_chunk = partial(_store_chunk, source, cursor.attempt, self.unforgotten)
        read_until = cursor.offset
        job: Job[bool] | None = None
        try:
            async with aclosing(reader(task)) as chunks:
                async for chunk in chunks:
                    # A chunk is queued only when the one before is stored, so that a cursor never skips a failure.
                    if job and not await job.result():
                        return
                    size = sum(len(batch.packed or b"") for batch in chunk.batches)
                    job = await self._store.writer.submit(partial(store_chunk, chunk), size)
                    progress.bytes_done += max(chunk.read_until - read_until, 0)
                    read_until = chunk.read_until
        finally:
            if job:
                # The file's lock is held until its cursor is saved, also when an import is interrupted.
                with anyio.CancelScope(shield=True):
                    await job.result()


def _stamp(path: str) -> Stamp | None:
    with suppress(OSError):
        if S_ISREG((stat := os.stat(path)).st_mode):
            return cursors.stamp_of(stat)
    return None


def _start_over(sources: list[Source], recorder: Recorder) -> None:
    # The newest reading must win, also after the clock was set back.
    attempt = max(now(), 1 + (scalar(recorder.db, "SELECT max(attempt) FROM streams") or 0))
    for source in sources:
        cursors.restart(recorder.db, source.path, attempt)


def _store_chunk(source: Source, attempt: int, unforgotten: set[str], chunk: Chunk, recorder: Recorder) -> bool:
    """False if the rest of the file is not to be read."""
    recorder.require_recording()
    db = recorder.db
    if (saved := cursors.load(db, [source.path])[0]).attempt != attempt:
        return False  # `import --again` has taken the file over.
    folder = msgspec.msgpack.decode(saved.state).get("folder") if saved.state and recorder.settings.exclude else None
    for batch in chunk.batches:
        batch.events = batch.events or unpack(batch.packed or b"")
        if isinstance(recorder.record(batch, folder), Refused) and batch.session == chunk.session:
            cursors.save(db, *source, None, Cursor(refused_under=exclusions(recorder.settings), attempt=attempt))
            return False
        if source.host == "export" and recorder.keeps_text_of(batch):
            unforgotten.add(batch.session)
    if chunk.cursor:
        cursors.save(db, *source, chunk.session, chunk.cursor)
    return True
