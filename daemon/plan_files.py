"""Notices when a person edits a plan's files, and records it. It only ever reads them."""

import os
from contextlib import ExitStack, suppress
from functools import partial
from sqlite3 import Connection

import anyio
import watchfiles

from forge.config.errors import ForgeError
from forge.daemon import appending
from forge.daemon.logs import log
from forge.daemon.store.store import Store
from forge.events.client.shapes import NewEvent
from forge.events.model import Data, digest
from forge.plans import watching
from forge.plans.folders import archive_path, is_plan_folder
from forge.plans.package import PROPOSAL, STATUS, TASKS, Package
from forge.projections.queries.plans import departure, event_for
from forge.projections.query import Context
from forge.projections.views import plans

_SETTLE_MS = 100  # An editor may save in several writes.
_TICK_SECONDS = 2
_RESCAN_TICKS = 30  # for changes that the system does not report
_Stamp = tuple[int, int, int] | None
_Stamps = dict[str, list[_Stamp]]


async def run(store: Store) -> None:
    follower = _Follower(store)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(follower.run)
        try:
            await anyio.sleep_forever()
        finally:
            follower.stopping.set()  # A cancelled watch would otherwise hold up the daemon until its next tick.


class _Follower:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._recorded: dict[str, tuple[_Stamp, _Stamps]] = {}
        self._behind = False
        self.stopping = anyio.Event()

    async def run(self) -> None:
        problem = None
        while not self.stopping.is_set():
            try:
                await self._watch()
            except Exception as error:
                if problem != (problem := repr(error)):
                    log.warning("cannot watch plans", reason=problem)
                await anyio.sleep(_TICK_SECONDS)

    async def _watch(self) -> None:
        """Returns when there are other folders to watch."""
        committed = self._store.writer.committed
        if not watching.followed(self._store.home):
            # The first action on a plan commits an event, so until a commit there is nothing to look for.
            await committed.wait()
            await anyio.sleep(0.5)
            return
        folders = await anyio.to_thread.run_sync(self._folders)
        await self._sweep()
        ticks = 0
        async for changed in watchfiles.awatch(
            *folders,
            watch_filter=None,
            recursive=False,
            stop_event=self.stopping,
            step=_SETTLE_MS,
            rust_timeout=_TICK_SECONDS * 1000,
            yield_on_timeout=True,
        ):
            # The first tick covers an edit made just before the watch began.
            if changed or self._behind or ticks % _RESCAN_TICKS == 0:
                gone = any(change == watchfiles.Change.deleted and path in folders for change, path in changed)
                if gone or await anyio.to_thread.run_sync(self._folders) != folders:
                    return
                await self._sweep()
            ticks += 1

    def _folders(self) -> dict[str, int]:
        """With their inodes, since a watch goes silent when its folder is made anew."""
        paths = [self._store.home.plans]
        for folder in watching.followed(self._store.home):
            with suppress(OSError):
                # git takes a plan/ folder away with a branch, and brings it back.
                above = (folder, os.path.dirname(folder), os.path.dirname(os.path.dirname(folder)))
                paths += [*watching.members(folder), *[each for each in above if os.path.isdir(each)][:1]]
        return {path: stamp[0] for path in paths if (stamp := _stamp(path))}

    async def _sweep(self) -> None:
        self._behind = False
        for folder in watching.followed(self._store.home):
            try:
                if not self._store.settings.current().excludes(folder):
                    await self._catch_up(folder)
            except (BlockingIOError, ForgeError):  # An action is at work, or the log takes nothing at present.
                self._behind = True
            except OSError as error:
                log.debug("cannot read plans", reason=error.strerror)

    async def _catch_up(self, folder: str) -> None:
        known = self._recorded.get(folder)
        if await anyio.to_thread.run_sync(_stamps, folder) == known:
            return
        earlier = known[1] if known else {}
        with ExitStack() as lock:
            with suppress(FileNotFoundError):
                lock.enter_context(
                    watching.held(folder if is_plan_folder(folder) else os.path.dirname(folder), wait=False)
                )
            plan_folder, stamps = await anyio.to_thread.run_sync(_stamps, folder)
            for path, stamp in stamps.items():
                if earlier.get(path) != stamp and (found := await anyio.to_thread.run_sync(self._read, path)):
                    event = await self._store.read_views(partial(self._change, found))
                    await appending.decide(self._store, [event] if event else [])
            await appending.decide(self._store, await self._store.read_views(partial(self._departures, folder, stamps)))
            self._recorded[folder] = plan_folder, stamps
        if not stamps and not os.path.isdir(os.path.dirname(os.path.dirname(folder))):
            watching.unfollow(self._store.home, folder)
            del self._recorded[folder]

    def _read(self, path: str) -> Data | None:
        """An unreadable package keeps its last good state."""
        with suppress(ForgeError):
            return None if self._store.settings.current().excludes(path) else Package(path).for_log()
        return None

    def _change(self, found: Data, db: Connection) -> NewEvent | None:
        return event_for(Context(db, self._store.settings.current()), found)

    def _departures(self, folder: str, present: _Stamps, db: Connection) -> list[NewEvent]:
        context, keys = Context(db, self._store.settings.current()), set(map(digest, present))
        clause = "AND cause NOT IN ('archive', 'remove') AND substr(path, 1, length(?2)) = ?2"
        return [
            departure(version, moved if (moved := archive_path(version.path)) and os.path.isdir(moved) else None)
            for version in plans.latest(context, clause, folder)
            if version.plan not in keys
            and folder in (version.path, os.path.dirname(version.path))
            and not os.path.lexists(os.path.join(version.path, TASKS))
        ]


def _stamps(folder: str) -> tuple[_Stamp, _Stamps]:
    """Folders count too: an action that is killed between its event and its write changes nothing else."""
    plan_folder = _stamp(folder)
    return plan_folder, {
        path: [_stamp(os.path.join(path, name)) for name in ("", TASKS, PROPOSAL, "plan.md", STATUS)]
        for path in watching.members(folder)
        if os.path.lexists(os.path.join(path, TASKS))
    }


def _stamp(path: str) -> _Stamp:
    try:
        found = os.lstat(path)
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_ctime_ns
