"""Notices that the hosts' folders changed, and has the tailer read them."""

import heapq
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import anyio
import watchfiles
from anyio.abc import TaskGroup, TaskStatus

from forge.config.errors import ForgeError
from forge.config.paths import transcript_folders
from forge.config.settings import Settings
from forge.daemon.logs import log
from forge.daemon.sources import discovery
from forge.daemon.sources.kinds import Source, file_stamp
from forge.daemon.sources.tailer import Tailer
from forge.daemon.store.store import Store
from forge.daemon.store.writer import internal_error
from forge.events.hosts import TRANSLATORS
from forge.events.locks import is_held
from forge.events.log.cursors import Stamp
from forge.events.recent import remember

_TICK_SECONDS = 0.5
_RETRY_SECONDS = 2
_RESTORE_POLL_SECONDS = 0.05
_RESCAN_SECONDS = 300  # for changes that the system does not report, as on a network file system
_FIRST_SCAN_PATIENCE_SECONDS = 5
_ACTIVE_FILES, _ACTIVE_SECONDS = 64, 1  # how many of the latest transcripts are checked by `stat`, and how often
_DATABASE_SECONDS = 0.06
_LOOKS_AFTER_A_CHANGE = (0, 1, 15)  # A commit is in the WAL a moment before readers can see it.
_Situation = tuple[Settings | None, dict[str, tuple[str, int]]]


class Watcher:
    def __init__(self, tailer: Tailer, store: Store) -> None:
        self._tailer, self._store = tailer, store
        self.folders = transcript_folders()
        self.problem: str | None = None
        self._first_scan = anyio.Event()
        self._scanning = anyio.Lock()
        self._scan_waiting = self._rereading = False
        self._scanned_at = 0.0
        self._active: dict[Source, Stamp | None] = {}  # the one that changed last comes last
        self._restoring = is_held(store.home.restore_lock)
        self._tasks: TaskGroup

    @property
    def _follows(self) -> bool:
        return self._store.settings.current().tail and not self._restoring

    async def caught_up(self) -> bool:
        """A query that started the daemon waits a little for what the hosts wrote while it was down."""
        if not self._first_scan.is_set():
            with anyio.move_on_after(_FIRST_SCAN_PATIENCE_SECONDS):
                await self._first_scan.wait()
        return self._first_scan.is_set()

    async def read_file(self, path: str, host: str) -> None:
        """Read the transcript that a hook names, which may be outside the watched folders."""
        if self._follows and os.path.isabs(path) and discovery.is_transcript(path, host):
            await self._read([Source(os.path.realpath(path), host)])

    def read_meanwhile(self, read: Callable[[], Awaitable[object]]) -> anyio.Event:
        """Start a read that goes on when its caller cannot wait any longer."""
        done = anyio.Event()

        async def run() -> None:
            try:
                await read()
            except (ForgeError, ValueError):
                pass
            except Exception as error:  # It would otherwise end the daemon.
                internal_error(error)
            done.set()

        self._tasks.start_soon(run)
        return done

    async def read_now(self, session: str | None = None, host: str | None = None) -> None:
        """Read one session's transcripts, or all of them, without waiting for the system's report."""
        if not self._follows:
            return
        sql = "SELECT path, host FROM sources WHERE session = ?"
        sources = [Source(*row) for row in await self._store.read(lambda db: db.execute(sql, (session,)).fetchall())]
        folders = {folder: owner for folder, owner in self.folders.items() if host in (None, owner)}
        await (self._read(sources) if sources else self._read_folders(folders))

    async def _read(self, files: list[Source]) -> None:
        if self._store.settings.current().exclude:
            await self._first_scan.wait()  # What may be stored of these depends on their parents and subagents.
        await self._tailer.read(files)

    async def _read_folders(self, folders: dict[str, str]) -> None:
        sources = await anyio.to_thread.run_sync(discovery.in_host_folders, folders)
        for source in reversed(await anyio.to_thread.run_sync(_latest, sources)):
            self._note_active(source)
        await self._tailer.read(sources)

    def _note_active(self, source: Source) -> None:
        """Call it before the file is read, so that nothing written in between is passed over."""
        self._active.pop(source, None)
        remember(self._active, source, file_stamp(source.path), _ACTIVE_FILES)

    async def _check_active(self) -> None:
        """macOS reports nothing about a file until it is closed, and a host may keep its transcript open."""
        while True:
            await anyio.sleep(_ACTIVE_SECONDS)
            with suppress(ForgeError):  # `status` reports bad settings.
                if self._follows:
                    active = self._active.items()
                    self._read_changed([source for source, stamp in active if file_stamp(source.path) != stamp])

    async def _follow_database(self, path: str, host: str) -> None:
        """By `stat`: its host keeps it open, and the folder around it may be large and busy."""
        seen, quiet, source = None, 0, Source(os.path.realpath(path), host)
        while True:
            stamps = file_stamp(source.path), file_stamp(f"{source.path}-wal")
            seen, quiet = stamps, quiet + 1 if stamps == seen else 0
            if not stamps[0]:
                await anyio.sleep(_TICK_SECONDS)
                source = Source(os.path.realpath(path), host)
                continue
            with suppress(ForgeError):  # `status` reports bad settings.
                if (quiet in _LOOKS_AFTER_A_CHANGE or self._tailer.is_busy(source)) and self._follows:
                    await self._tailer.read([source])
            await anyio.sleep(_DATABASE_SECONDS)

    def _read_changed(self, files: list[Source]) -> None:
        for source in files:
            self._note_active(source)
        if files:
            self.read_meanwhile(partial(self._read, files))

    async def run(self, task_status: TaskStatus[None]) -> None:
        async with anyio.create_task_group() as self._tasks:
            task_status.started()
            while self._restoring:
                await anyio.sleep(_RESTORE_POLL_SECONDS)
                self._restoring = is_held(self._store.home.restore_lock)
            self._tasks.start_soon(self._check_active)
            for path, host in self.folders.items():
                if TRANSLATORS[host].tables:
                    self._tasks.start_soon(self._follow_database, path, host)
            while True:
                situation = self._situation()
                self._request_scan()
                try:
                    await self._watch(situation)
                except (OSError, RuntimeError) as error:
                    problem = f"cannot watch the hosts' folders ({error}); they are checked every {_RETRY_SECONDS} s"
                    if self.problem != problem:
                        self.problem = problem
                        log.warning("cannot watch", reason=str(error))
                    await anyio.sleep(_RETRY_SECONDS)

    def _situation(self) -> _Situation:
        """The settings and the folders that exist. A watch goes silent when its folder is made anew."""
        try:
            settings = self._store.settings.current()
        except ForgeError:
            return None, {}
        roots = {}
        for folder, host in self.folders.items() if settings.tail else ():
            with suppress(OSError):
                if not TRANSLATORS[host].tables:
                    roots[os.path.realpath(folder)] = (host, os.stat(folder).st_ino)
        return settings, roots

    async def _watch(self, situation: _Situation) -> None:
        """Returns when the situation has changed."""
        roots = situation[1]
        while not roots:
            await anyio.sleep(_TICK_SECONDS)
            if self._situation() != situation:
                return
        established = False
        async for changes in watchfiles.awatch(
            *roots,
            watch_filter=None,
            debounce=30,
            step=15,
            rust_timeout=int(_TICK_SECONDS * 1000),
            yield_on_timeout=True,
            # Under WSL2 the default is to poll every file, which only Windows' own drives need.
            force_polling=None if any(root.startswith("/mnt/") for root in roots) else False,
            ignore_permission_denied=False,  # With True, an exhausted inotify limit passes in silence too.
        ):
            self.problem = None
            paths = {path for _, path in changes}
            if any(change == watchfiles.Change.deleted and path in roots for change, path in changes):
                return
            if self._situation() != situation:
                return
            for root, (host, _) in roots.items():
                self._note({path for path in paths if path.startswith(root + os.sep)}, host)
            patience = _RETRY_SECONDS if self._tailer.behind else _RESCAN_SECONDS
            # The first scan may have passed a file just before the watch on it began.
            if not established or anyio.current_time() - self._scanned_at > patience:
                established = True
                self._request_scan()

    def _note(self, paths: set[str], host: str) -> None:
        folders = {path: host for path in paths if os.path.isdir(path)}
        self._read_changed(
            [Source(path, host) for path in paths - folders.keys() if discovery.is_transcript(path, host)]
        )
        if folders:
            self.read_meanwhile(partial(self._read_new_folders, folders))

    async def _read_new_folders(self, folders: dict[str, str]) -> None:
        """Files made in a new folder before the watch reached it are not reported."""
        for pause in (0, _TICK_SECONDS):
            await anyio.sleep(pause)
            await self._read_folders(folders)

    def _request_scan(self) -> None:
        self._scanned_at = anyio.current_time()
        if not self._scan_waiting:
            self._scan_waiting = True
            self._tasks.start_soon(self._scan)

    async def _scan(self) -> None:
        async with self._scanning:
            self._scan_waiting = False
            with suppress(ForgeError):  # `status` reports bad settings and a failing disk.
                await self.read_now()
            self._first_scan.set()
        if not self._rereading:
            self._rereading = True
            await self.read_meanwhile(self._read_outdated).wait()
            self._rereading = False

    async def _read_outdated(self) -> None:
        if self._follows:
            await self._tailer.read_outdated()


def _latest(sources: list[Source]) -> list[Source]:
    return heapq.nlargest(_ACTIVE_FILES, sources, key=lambda source: (file_stamp(source.path) or (0, 0))[1])
