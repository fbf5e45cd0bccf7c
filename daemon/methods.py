"""What each socket method does."""

import os
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from sqlite3 import Connection
from typing import Any, NamedTuple, TypedDict

import anyio
import msgspec

from forge.config.errors import ForgeError
from forge.config.version import VERSION
from forge.daemon import appending, forgetting
from forge.daemon.held import Installation
from forge.daemon.hooks import Hooks
from forge.daemon.pausing import Pausing
from forge.daemon.sources import discovery
from forge.daemon.sources.tailer import Progress, Tailer
from forge.daemon.sources.watcher import Watcher
from forge.daemon.store.store import Store
from forge.daemon.team.service import Team
from forge.events import protocol
from forge.events.log import cursors, pauses, read
from forge.events.model import Name, Position
from forge.events.operation import Command, Group, declared_in, operation
from forge.events.protocol import Params, Request
from forge.projections import catalog
from forge.projections.health import Health, Source, Totals, health
from forge.projections.queries.log_pages import Head
from forge.projections.views.marks import Marks, MarksParams

Work = Callable[[], Coroutine[Any, Any, None]]
_PROGRESS_SECONDS = 0.1
_PAGE_EVENTS = 2000
_STILL_READING = "forge is still reading transcripts, so some may be missing here. `forge-cli import` waits for them."


class Peer(NamedTuple):
    """What a method can do for its client besides replying."""

    notify: Callable[[bytes], Awaitable[None]]
    after_reply: Callable[[Work], None]


class HelloParams(Params):
    variables: dict[str, str] = {}  # of a caller that is about to record, and must not be silently overruled


class ImportParams(Params):
    paths: list[str] = []
    folders: dict[str, str] | None = None  # the caller's host folders, if they may differ from the daemon's
    again: bool = False
    restore: bool = False  # take an export as this user's own, although the log is not empty; it grants no trust
    progress: bool = False


class SubscribeParams(Params):
    after: Position = 0
    session: Name | None = None
    types: list[str] | None = None


class Identity(TypedDict):
    version: str
    pid: int


class Status(Identity, Health):
    running: bool
    socket: str
    importing: Progress | None
    excluded: list[str]


class Recording(TypedDict):
    paused: bool
    importing: Progress | None


class Imported(Totals):
    files: int
    skipped: list[str]
    sources: list[Source]


class Rebuilt(Totals):
    problems: list[str]


class Methods:
    def __init__(
        self,
        store: Store,
        tailer: Tailer,
        watcher: Watcher,
        team: Team,
        installation: Installation,
        stopping: anyio.Event,
    ) -> None:
        self.store, self._tailer, self._watcher, self._stopping = store, tailer, watcher, stopping
        self._team, self._installation = team, installation
        parts = (self, Hooks(store, watcher), Pausing(store, watcher), team)
        self._owners = {each.method: part for part in parts for each in declared_in(type(part))}

    async def call(self, request: Request, peer: Peer) -> Any:
        if query := catalog.QUERIES.get(request.method):
            params = protocol.decode_params(request, query.params)
            is_whole = await self._watcher.caught_up()
            try:
                answer = await self.store.answer(query, params)
            except ForgeError as error:
                if is_whole or not error.code.endswith("not_found"):
                    raise
                raise ForgeError(error.code, error.message, _STILL_READING) from None
            return answer if is_whole else msgspec.to_builtins(answer) | {"incomplete": _STILL_READING}
        if request.method not in METHODS:
            known = ", ".join(sorted(["append", *METHODS, *catalog.QUERIES]))
            raise ForgeError("unknown_method", f"unknown method {request.method[:80]!r}", f"Use one of: {known}.")
        method = METHODS[request.method]
        given = {"params": protocol.decode_params(request, method.params or Params), "peer": peer}
        taken = {name: given[name] for name in given.keys() & method.run.__annotations__}
        return await method.run(self._owners[request.method], **taken)

    @operation("hello")
    async def _hello(self, params: HelloParams) -> Identity:
        if not self._installation.is_in_place():
            return _identity() | {"version": "0"}  # older than any client, which therefore starts its own daemon
        if params.variables:
            self.store.settings.require_same_recording(params.variables)
        return _identity()

    @operation("status")
    async def _status(self) -> Status:
        excluded = list(self.store.settings.current().exclude)
        found = await self.store.read(partial(health, folders=self._watcher.folders))
        problems = [
            self.store.writer.failure,
            self.store.indexing.failure,
            self.store.indexing.loss,
            self._watcher.problem,
            *self._tailer.problems(),
            *await self._team.problems(),
        ]
        found["problems"] += dict.fromkeys(filter(None, problems))
        return {
            "running": True,
            **_identity(),
            "socket": self.store.home.socket,
            **found,
            "importing": (await self._recording())["importing"],
            "excluded": excluded,
        }

    @operation("recording")
    async def _recording(self) -> Recording:
        """Say whether recording is paused or an import is under way, without the cost of `status`."""
        paused = await self.store.read(pauses.paused_since) is not None
        return {"paused": paused, "importing": self._tailer.progress if self._tailer.progress.files else None}

    @operation("shutdown", writes=True)
    async def _shutdown(self, peer: Peer) -> Identity:
        async def stop() -> None:
            self._stopping.set()

        peer.after_reply(stop)
        return _identity()

    @operation("subscribe")
    async def _subscribe(self, params: SubscribeParams, peer: Peer) -> Head:
        peer.after_reply(partial(_follow, self.store, params, peer.notify))
        return {"position": await self.store.read(read.head)}

    @operation("import", writes=True)
    async def _import(self, params: ImportParams, peer: Peer) -> Imported:
        self.store.settings.current()
        await self.store.writer.write(lambda recorder: recorder.require_recording())
        if params.paths:
            sources, skipped = await anyio.to_thread.run_sync(discovery.named, params.paths)
        else:
            folders = self._watcher.folders if params.folders is None else params.folders
            sources, skipped = await anyio.to_thread.run_sync(discovery.in_host_folders, folders), []
        async with anyio.create_task_group() as tasks:
            if params.progress:
                tasks.start_soon(self._report_progress, peer)
            failures = await self._tailer.read(sources, params.again, retry=True, restore=params.restore)
            tasks.cancel_scope.cancel()
        await self.store.indexes_ready(required=not failures)
        if failures:
            first = failures[0]
            others = f" ({len(failures)} of {len(sources)} files could not be read)" if len(sources) > 1 else ""
            raise ForgeError(first.code, first.message + others, first.next_action)
        await self.store.read(partial(_require_whole, [path for path, host in sources if host == "export"]))
        unforgotten, self._tailer.unforgotten = self._tailer.unforgotten, set()
        _require_forgotten(sorted(unforgotten))
        status = await self._status()
        return {"files": len(sources), "skipped": skipped, **_totals(status), "sources": status["sources"]}

    async def _report_progress(self, peer: Peer) -> None:
        while True:
            await anyio.sleep(_PROGRESS_SECONDS)
            await peer.notify(protocol.notification("progress", self._tailer.progress))

    @operation(
        "mark",
        command=Command("mark", "record a compaction, from any host's hook", Group.UPKEEP),
        writes=True,
        session="needed",
    )
    async def _mark(self, params: appending.MarkParams) -> Marks:
        await self._watcher.read_now(params.session)
        await self.store.views_ready()
        session = await self.store.writer.write(partial(appending.mark, params))
        asked = MarksParams(session=session, variables=params.variables)
        marks: Marks = await self.store.answer(catalog.QUERIES["marks"], asked)
        return marks

    @operation(
        "rebuild",
        command=Command("rebuild", "drop the views and derive them again from the log", Group.UPKEEP),
        writes=True,
    )
    async def _rebuild(self) -> Rebuilt:
        await self.store.rebuild()
        status = await self._status()
        return {**_totals(status), "problems": status["problems"]}

    @operation("forget", writes=True)
    async def _forget(self, params: forgetting.ForgetParams) -> forgetting.Forgotten:
        await self._watcher.read_now()
        return await forgetting.forget(self.store, params)


METHODS = {each.method: each for each in declared_in(Methods, Hooks, Pausing, Team)}


def _totals(status: Status) -> Totals:
    return {"position": status["position"], "sessions": status["sessions"], "turns": status["turns"]}


def _require_whole(exports: list[str], db: Connection) -> None:
    """A transcript may well have a bad line. An export with one is an incomplete restore, which must not pass."""
    for path, cursor in zip(exports, cursors.load(db, exports), strict=True):
        if problem := cursor.trouble.first_bad or ("its last line is cut off" if cursor.trouble.unfinished else ""):
            advice = "Its other lines are stored. Import a whole copy to get the rest."
            raise ForgeError("unreadable", f"the export {path} is damaged: {problem}", advice)


def _require_forgotten(sessions: list[str]) -> None:
    """Only `forget` deletes, so an export cannot take back what was stored here before it."""
    if sessions:
        listed = ", ".join(sessions[:5]) + (f" and {len(sessions) - 5} more" if len(sessions) > 5 else "")
        message = f"the export is stored, but this log already held text that was forgotten or paused there: {listed}"
        advice = "Run `forge-cli forget` on these, or import the export as the first command in an empty FORGE_HOME."
        raise ForgeError("session_forgotten", message, advice)


def _identity() -> Identity:
    return {"version": VERSION, "pid": os.getpid()}


async def _follow(store: Store, params: SubscribeParams, send: Callable[[bytes], Awaitable[None]]) -> None:
    """A subscriber reads the log at its own pace. Nothing is queued for it, so a slow one costs nobody anything."""
    position = params.after
    while True:
        # Taken before the read, so that a commit during the read is not missed.
        committed = store.writer.committed
        lines, position, more = await store.read(partial(_next_lines, params, position), scans=True)
        if lines:
            await send(lines)
        if not more:
            await committed.wait()


def _next_lines(params: SubscribeParams, after: int, db: Connection) -> tuple[bytes, int, bool]:
    page = read.page(db, after, params.session, params.types, _PAGE_EVENTS)
    return b"".join(protocol.notification("event", event) for event in page["events"]), page["position"], page["more"]
