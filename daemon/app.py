"""The daemon's life: take the lock, open the log, serve, drain."""

import ctypes
import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack

import anyio
import anyio.abc

from forge.config.errors import ForgeError
from forge.config.paths import Home
from forge.config.settings import SettingsFile
from forge.config.version import VERSION
from forge.daemon import logs, plan_files
from forge.daemon.held import Held, Installation
from forge.daemon.logs import log
from forge.daemon.methods import Methods
from forge.daemon.server import Server, listen
from forge.daemon.sources.tailer import Tailer
from forge.daemon.sources.watcher import Watcher
from forge.daemon.store.store import Store
from forge.daemon.team.service import Team
from forge.events.locks import locked

_DRAIN_SECONDS = 5
_UNINSTALLED = "forge was upgraded, moved or uninstalled"
_M_ARENA_MAX = -8


def run(home: Home, on_ready: Callable[[], None], wait_seconds: float, foreground: bool = False) -> None:
    """Serve until told to stop. `wait_seconds` is how long an earlier daemon may take to finish draining."""
    os.umask(0o077)
    # The writer's thread gives up the interpreter at each SQL statement; by default it waits 5 ms to get it back.
    sys.setswitchinterval(0.0005)
    # glibc gives each thread a heap, and never gives all of those back. Other C libraries lack the function.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()
    settings = SettingsFile(home.settings)
    settings.current()
    installation = Installation()
    with ExitStack() as held:
        try:
            home.create()
            held.enter_context(locked(home.daemon_lock, wait_seconds))
            logs.configure(home.log, foreground)
        except OSError as error:
            raise ForgeError("daemon_unavailable", f"cannot use {home.root}: {error}", "Check FORGE_HOME.") from None
        try:
            anyio.run(_serve, home, settings, installation, on_ready, backend_options={"use_uvloop": True})
        except ForgeError as error:
            log.error("cannot start", code=error.code, reason=error.message)
            raise
        except Exception:
            log.exception("crashed")
            raise
    if not installation.is_in_place():  # A failure, so that a service starts whatever is installed now.
        raise ForgeError("daemon_unavailable", _UNINSTALLED, "Start the daemon again.")


async def _serve(home: Home, settings: SettingsFile, installation: Installation, on_ready: Callable[[], None]) -> None:
    stopping = anyio.Event()
    async with await Store.open(home, settings) as store:
        listener = await listen(home.socket)
        tailer = Tailer(store)
        watcher = Watcher(tailer, store)
        team = Team(store, tailer, watcher)
        server = Server(listener, Methods(store, tailer, watcher, team, installation, stopping))
        async with anyio.create_task_group() as lasting:
            lasting.start_soon(store.writer.run)
            await lasting.start(_stop_on_signal, stopping)
            beside = map(Held, (home.socket, f"{home.database}-wal", home.index))
            files = [Held(home.database, never_empty=True), *beside]
            lasting.start_soon(_stop_when_gone, files, "a file was removed, replaced or emptied", stopping)
            lasting.start_soon(_stop_when_gone, installation.files, _UNINSTALLED, stopping)
            async with anyio.create_task_group() as serving:
                serving.start_soon(server.run)
                async with anyio.create_task_group() as background:
                    background.start_soon(store.fold_unfolded)
                    background.start_soon(plan_files.run, store)
                    background.start_soon(store.rest)
                    background.start_soon(store.indexing.run, lambda: bool(tailer.progress.files))
                    await background.start(watcher.run)
                    background.start_soon(team.run)
                    log.info("started", version=VERSION, pid=os.getpid())
                    on_ready()
                    await stopping.wait()
                    server.drain()
                    background.cancel_scope.cancel()
                serving.cancel_scope.deadline = anyio.current_time() + _DRAIN_SECONDS
            await store.writer.drain()
            lasting.cancel_scope.cancel()
    log.info("stopped")


async def _stop_on_signal(stopping: anyio.Event, task_status: anyio.abc.TaskStatus[None]) -> None:
    with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
        task_status.started()
        async for _ in signals:
            stopping.set()


async def _stop_when_gone(files: list[Held], warning: str, stopping: anyio.Event) -> None:
    """Without its socket or its command nobody could stop the daemon, and what it wrote to a removed file is lost.

    Stopping also moves the events of a removed WAL into the database.
    """
    while not (gone := [file.path for file in files if not file.is_in_place()]):
        await anyio.sleep(1)
    log.warning(warning, files=gone)
    stopping.set()
