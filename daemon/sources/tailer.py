"""Brings the log up to date with some files. Import and tailing are both this."""

import os
import sqlite3
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from functools import partial
from typing import NamedTuple
from weakref import WeakValueDictionary

import anyio
import msgspec

from forge.config.errors import ForgeError
from forge.daemon.sources import readers, rereading, restoring, subagents
from forge.daemon.sources.discovery import kind_of, unreadable
from forge.daemon.sources.kinds import Source
from forge.daemon.sources.reader import Chunk, Task
from forge.daemon.store.excluding import keep_reports_out, touched
from forge.daemon.store.recorder import Recorder, Refused, exclusions
from forge.daemon.store.store import Store
from forge.daemon.store.writer import Job, internal_error
from forge.events.hosts import TRANSLATORS
from forge.events.log import cursors, pauses
from forge.events.log.blocks import unpack
from forge.events.log.cursors import Cursor, Stamp

_LARGE_BYTES = 8 * 1024 * 1024
_BYTES_FOR_A_FILE = 8192  # Opening a file and starting its session take as long as reading this much.
_GROUP_BYTES = 512 * 1024  # Small files share their hops between threads and processes, and their commit.
_GROUPS_AT_ONCE = 6
_FILE_FAULTS = ("unreadable", "reader_failed", "internal_error")


class Progress(msgspec.Struct, rename="camel"):
    files: int = 0
    files_done: int = 0
    bytes: int = 0
    bytes_done: int = 0


class _Behind(NamedTuple):
    source: Source
    stamp: Stamp
    size: int  # the bytes to read


class Tailer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._locks: WeakValueDictionary[str, anyio.Lock] = WeakValueDictionary()
        self._large_import = anyio.Lock()
        self._failures: dict[str, tuple[Stamp | None, ForgeError]] = {}
        # The sessions of databases that need no reading, so that a change to one does not load every cursor.
        self._settled: dict[Source, tuple[Stamp, str]] = {}
        self.progress = Progress()
        self.unforgotten: set[str] = set()  # sessions that hold text here which an export has blanked

    def problems(self) -> list[str]:
        return list(dict.fromkeys(error.message for _, error in self._failures.values()))[:5]

    @property
    def behind(self) -> bool:
        """Whether some file failed for a reason that can pass without the file changing, such as a full disk."""
        return any(error.code not in (*_FILE_FAULTS, "source_busy") for _, error in self._failures.values())

    def is_busy(self, source: Source) -> bool:
        failures = self._failures.items()
        return any(error.code == "source_busy" and path.startswith(source.path) for path, (_, error) in failures)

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
            if retry:
                await self.read_outdated(sources)
        except ForgeError as error:
            return [error]
        paths = {source.path for source in sources}
        return [error for path, (_, error) in self._failures.items() if paths & {path, path.rpartition("#")[0]}]

    async def read_outdated(self, among: list[Source] | None = None) -> None:
        """Read again, one session at a time, what an earlier translator read."""
        outdated = await self._store.read(partial(rereading.outdated, among), scans=True)
        if not outdated:
            return
        async with readers.in_processes() as reader:
            for sources in outdated:
                async with self._locked(sources):
                    try:
                        for source, stamp in await rereading.review(self._store, sources, reader):
                            await self._try({source: stamp}, reader, Progress())
                    except (OSError, ForgeError) as error:
                        # One transcript's fault holds up no other. It keeps its reading, and is tried again later.
                        if isinstance(error, ForgeError) and error.code not in _FILE_FAULTS:
                            raise

    @asynccontextmanager
    async def _locked(self, sources: Iterable[Source]) -> AsyncIterator[None]:
        async with AsyncExitStack() as held:
            for path in sorted({source.path for source in sources}):  # in one order, so that no two wait for each other
                await held.enter_async_context(self._locks.setdefault(path, anyio.Lock(fast_acquire=True)))
            yield

    async def _read(self, sources: list[Source], again: bool) -> None:
        if again:
            found = await self._stamps(sources)
            async with self._large_import:
                await self._store.writer.write(partial(_start_over, list(found)))
            self._settled.clear()
        behind = await self._behind(sources)
        if sum(size + _BYTES_FOR_A_FILE for _, _, size in behind) < _LARGE_BYTES:
            await self._read_all(behind, readers.in_thread, Progress())
            return
        if waits := self._large_import.locked():
            behind = []  # The other import is likely to read these, and the list can be long.
        async with self._large_import, self._store.writer.in_bulk(), readers.in_processes() as reader:
            behind = await self._behind(sources) if waits else behind
            self.progress = Progress(files=len(behind), bytes=sum(size for _, _, size in behind))
            try:
                await self._read_all(behind, reader, self.progress)
            finally:
                self.progress = Progress()

    async def _behind(self, sources: list[Source]) -> list[_Behind]:
        under, stamps = exclusions(self._store.settings.current()), await self._stamps(sources)
        unsettled = {source: stamp for source, stamp in stamps.items() if self._settled.get(source) != (stamp, under)}
        return await self._store.read(partial(self._changed, unsettled, under), scans=len(unsettled) > 50)

    async def _stamps(self, sources: list[Source]) -> dict[Source, Stamp]:
        """A database gives a source for each of its sessions."""
        quick = len(sources) < 5 and not any(TRANSLATORS[source.host].tables for source in sources)
        stamps, errors = _look_at(sources) if quick else await anyio.to_thread.run_sync(_look_at, sources)
        for source in sources:
            if source in errors:
                self._failures[source.path] = None, unreadable(source.path, errors[source])
            elif source not in stamps:
                self._failures.pop(source.path, None)
        return stamps

    def _changed(self, stamps: dict[Source, Stamp], under: str, db: sqlite3.Connection) -> list[_Behind]:
        if pauses.paused_since(db) is not None:
            return []
        changed = []
        for source, stamp in stamps.items():
            failed_at, failure = self._failures.get(source.path, (None, None))
            if failure and failure.code in _FILE_FAULTS and failed_at == stamp:
                continue
            (cursor,) = cursors.load(db, [source.path])
            if stamp != cursor.stamp and cursor.refused_under != under:
                changed.append(_Behind(source, stamp, kind_of(source).backlog(stamp, cursor)))
            elif TRANSLATORS[source.host].tables:
                self._settled[source] = stamp, under
        return changed

    async def _read_all(self, behind: list[_Behind], reader: readers.Reader, progress: Progress) -> None:
        async def work(queue: Iterator[dict[Source, Stamp]]) -> None:
            for files in queue:
                async with self._locked(files):
                    await self._try(files, reader, progress)
                progress.files_done += len(files)

        rounds: dict[Source, int] = {}
        if len(behind) > 1 and self._store.settings.current().exclude:
            rounds = await subagents.look_ahead(self._store, {each.source: each.stamp for each in behind}, reader)
        for number in sorted({*rounds.values()}) or [0]:
            queue = _groups([each for each in behind if rounds.get(each.source, 0) == number])
            async with anyio.create_task_group() as tasks:
                for _ in range(min(len(behind), _GROUPS_AT_ONCE)):
                    tasks.start_soon(work, queue)

    async def _try(self, files: dict[Source, Stamp], reader: readers.Reader, progress: Progress) -> None:
        for source in files:
            self._failures.pop(source.path, None)
        try:
            await self._read_files(files, reader, progress)
        except Exception as error:
            for source, stamp in files.items():
                if len(files) > 1:  # One file's failure must not be the others'.
                    await self._try({source: stamp}, reader, progress)
                elif not isinstance(error, OSError):
                    self._failures[source.path] = (
                        stamp,
                        error if isinstance(error, ForgeError) else internal_error(error),
                    )
                elif not isinstance(error, FileNotFoundError):  # What was read of a file that is gone stays in the log.
                    self._failures[source.path] = stamp, unreadable(source.path, error)

    async def _read_files(self, files: dict[Source, Stamp], reader: readers.Reader, progress: Progress) -> None:
        paths = [source.path for source in files]
        saved, paused = await self._store.read(lambda db: (cursors.load(db, paths), tuple(pauses.ended(db))))
        settings, tasks, storing = self._store.settings.current(), [], {}
        for (source, stamp), cursor in zip(files.items(), saved, strict=True):
            if cursor.stamp != stamp:
                tasks.append(Task(os.fsencode(source.path), source.host, cursor, stamp, settings, paused))
                storing[tasks[-1].path] = partial(_store_chunk, source, cursor.attempt, self.unforgotten)
        if not tasks:
            return
        jobs: dict[bytes, Job[bool]] = {}
        try:
            async with aclosing(reader(tasks)) as chunks:
                async for chunk in chunks:
                    # A chunk is queued only when the one before is stored, so that a cursor never skips a failure.
                    if chunk.path not in jobs or await jobs[chunk.path].result():
                        size = sum(len(batch.packed or b"") for batch in chunk.batches)
                        jobs[chunk.path] = await self._store.writer.submit(partial(storing[chunk.path], chunk), size)
                        progress.bytes_done += chunk.bytes_read
                    elif chunk.path == tasks[-1].path:
                        break
        finally:
            # A file's lock is held until its cursor is saved, also when an import is interrupted.
            with anyio.CancelScope(shield=True):
                for job in reversed(jobs.values()):  # The writer keeps their order, so the last one ends last.
                    await job.result()


def _groups(behind: list[_Behind]) -> Iterator[dict[Source, Stamp]]:
    group: dict[Source, Stamp] = {}
    total = 0
    for source, stamp, size in behind:
        if (total := total + size + _BYTES_FOR_A_FILE) > _GROUP_BYTES and group:
            yield group
            group, total = {}, size + _BYTES_FOR_A_FILE
        group[source] = stamp
    if group:
        yield group


def _look_at(sources: list[Source]) -> tuple[dict[Source, Stamp], dict[Source, OSError]]:
    stamps: dict[Source, Stamp] = {}
    errors = {}
    for source in sources:
        try:
            stamps |= {Source(path, source.host): stamp for path, stamp in kind_of(source).stamps(source.path).items()}
        except OSError as error:
            errors[source] = error
    return stamps, errors


def _start_over(sources: list[Source], recorder: Recorder) -> None:
    cursor = Cursor(attempt=rereading.next_attempt(recorder.db))
    for source, saved in zip(sources, cursors.load(recorder.db, [each.path for each in sources]), strict=True):
        if not (saved.state and msgspec.msgpack.decode(saved.state).get("has_lost")):
            cursors.restart(recorder.db, source.path, cursor)


def _store_chunk(source: Source, attempt: int, unforgotten: set[str], chunk: Chunk, recorder: Recorder) -> bool:
    """False if the rest of the file is not to be read."""
    recorder.require_recording()
    db = recorder.db
    if (saved := cursors.load(db, [source.path])[0]).attempt != attempt:
        return False  # A new reading has taken the file over.
    if chunk.cursor:
        chunk.cursor.translator = rereading.translator_of(db, source, saved, chunk)
    folder = msgspec.msgpack.decode(saved.state).get("folder") if saved.state and recorder.settings.exclude else None
    for batch in chunk.batches:
        batch.events = batch.events or unpack(batch.packed or b"")
        is_relayed = batch.session != chunk.session  # as a subagent is in its parent's file
        if chunk.session and is_relayed and (folders := touched(recorder.settings.exclude, batch.events, folder)):
            keep_reports_out(db, [chunk.session], folders)
    for batch in chunk.batches:
        if isinstance(recorder.record(batch, folder), Refused) and batch.session == chunk.session:
            cursors.save(db, *source, None, Cursor(refused_under=exclusions(recorder.settings), attempt=attempt))
            return False
        if source.host == "export" and recorder.keeps_text_of(batch):
            unforgotten.add(batch.session)
    if chunk.cursor:
        cursors.save(db, *source, chunk.session, chunk.cursor)
    return True
