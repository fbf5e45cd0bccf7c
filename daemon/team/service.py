"""The socket's `team/…` methods, and the links that they start and stop. Until a team is joined, nothing runs."""

import sqlite3
from functools import partial
from typing import TYPE_CHECKING, Annotated, TypedDict

import anyio
import msgspec

from forge.config.errors import ForgeError
from forge.daemon.sources.tailer import Tailer
from forge.daemon.sources.watcher import Watcher
from forge.daemon.store.recorder import now
from forge.daemon.store.store import Store
from forge.daemon.team import membership
from forge.daemon.team.membership import Membership
from forge.daemon.team.outgoing import Outbox
from forge.events.log import team
from forge.events.log.read import head
from forge.events.log.team import Share
from forge.events.model import iso
from forge.events.operation import Cli, Command, Group, operation
from forge.events.projects import project_of, remote_of
from forge.events.protocol import Params

if TYPE_CHECKING:
    from forge.daemon.team.link import Link

_POLL_SECONDS, _HURRY_SECONDS = 0.02, 1
_INCIDENT_MILLIS = 24 * 60 * 60 * 1000  # how long one counts as a problem


class ShareParams(Params):
    cwd: str
    remote: str | None = None  # for a project whose folder is gone
    yes: bool = False  # without it, the reply only says what would be sent


class FlushParams(Params):
    timeout: Annotated[float, msgspec.Meta(ge=0, le=2**40), Cli("the seconds to wait (default: 30)")] = 30


class Incident(TypedDict):
    kind: str
    count: int
    at: str
    detail: str


class Teammate(TypedDict):
    origin: str
    sessions: int


class Project(TypedDict):
    remote: str
    key: str
    folder: str
    shared: bool
    connected: bool
    replicas: int | None
    unsent: int
    withheld: int
    unforgotten: int
    received: int
    teammates: list[Teammate]
    incidents: list[Incident]


class TeamStatus(TypedDict):
    joined: bool
    origin: str
    servers: list[str]
    projects: list[Project]
    problems: list[str]


class Flushed(TeamStatus):
    ok: bool
    caughtUp: bool


class Sharing(TypedDict):
    shared: bool
    remote: str


class Shared(Sharing):
    key: str
    servers: list[str]
    sends: dict[str, int]


_SUMMARY = "share a project's log with other machines, over NATS JetStream"


class Team:
    def __init__(self, store: Store, tailer: Tailer, watcher: Watcher) -> None:
        self._store, self._tailer, self._watcher = store, tailer, watcher
        self._joined: Membership | None = None
        self._failure: ForgeError | None = None
        self._links: dict[str, Link] = {}
        self._changed, self._started = anyio.Event(), anyio.Event()

    async def run(self) -> None:
        while True:
            changed = self._changed = anyio.Event()
            started, self._joined, self._failure, self._links = self._started, None, None, {}
            try:
                await self._make_links()
            except ForgeError as error:
                self._failure = error
            async with anyio.create_task_group() as tasks:
                for link in self._links.values():
                    tasks.start_soon(link.run)
                started.set()
                await changed.wait()
                tasks.cancel_scope.cancel()

    async def _make_links(self) -> None:
        joined = self._joined = membership.load(self._store.home)
        if await self._store.read(team.shares):
            await self._store.writer.write(lambda recorder: team.follow_servers(recorder.db, self._urls))
        if joined:
            membership.require_client()
            from forge.daemon.team.link import Link

            shares = await self._store.read(self._shares)
            self._links = {share.remote: Link(self._store, joined, share, self._settled) for share in shares}

    @property
    def _urls(self) -> list[str]:
        return [server.url for server in self._joined.servers] if self._joined else []

    def _shares(self, db: sqlite3.Connection) -> list[Share]:
        return [share for share in team.shares(db) if share.is_at(self._urls)]

    async def _settled(self) -> None:
        await self._watcher.caught_up()
        while self._tailer.progress.files:
            await anyio.sleep(5 * _POLL_SECONDS)

    async def _restart(self) -> None:
        """Returns once the old links have stopped and the new ones run."""
        await self._started.wait()
        if not self._changed.is_set():
            self._started = anyio.Event()
            self._changed.set()
        await self._started.wait()

    @operation("team/reload", writes=True)
    async def reload(self) -> TeamStatus:
        await self._restart()
        return await self.status()

    async def _require_joined(self) -> None:
        await self._started.wait()
        if self._failure:
            raise self._failure
        if not self._joined:
            raise ForgeError("not_joined", "this machine is in no team", "Run `forge-cli team join URL`.")

    @operation("team/share", writes=True)
    async def share(self, params: ShareParams) -> Shared:
        await self._require_joined()
        share = Share(_remote(params.cwd), project_of(params.cwd), " ".join(self._urls))
        if params.remote not in (None, share.remote):
            raise ForgeError("invalid_params", f"this project is {share.remote}", "Run this in the project's folder.")
        await self._watcher.read_now()
        sends = await self._store.read_views(partial(self._census, share, False), scans=True)
        if params.yes:
            await self._store.writer.write(lambda each: team.start_sharing(each.db, *share[:3]))
            await self._restart()
        return {"shared": params.yes, "remote": share.remote, "key": share.key, "servers": self._urls, "sends": sends}

    def _census(self, share: Share, unsent_only: bool, db: sqlite3.Connection) -> dict[str, int]:
        return dict(Outbox(db, share, self._store.settings.current()).census(unsent_only))

    @operation("team/unshare", writes=True)
    async def unshare(self, params: ShareParams) -> Sharing:
        await self._started.wait()
        shares = [share for share in await self._store.read(self._shares) if share.active]
        named = params.remote or remote_of(params.cwd)
        found = [each.remote for each in shares if each.remote == named]
        found = found or [each.remote for each in shares if not params.remote and each.folder == project_of(params.cwd)]
        if not found:
            raise ForgeError("not_shared", f"{named or 'this project'} is not shared", "See `forge-cli team status`.")
        await self._store.writer.write(lambda recorder: team.stop_sharing(recorder.db, found[0]))
        await self._restart()
        return {"shared": False, "remote": found[0]}

    @operation("team/flush", command="team flush", writes=True)
    async def flush(self, params: FlushParams) -> Flushed:
        await self._require_joined()
        delivered = caught_up = False
        with anyio.move_on_after(params.timeout):
            await self._watcher.read_meanwhile(self._watcher.read_now).wait()
            position = await self._store.read(head)
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._hurry)
                # Reading comes between two checks, since it may show that the stream has lost what was sent.
                while not (delivered := await self._has_sent(position)) or not caught_up:
                    await anyio.sleep(_POLL_SECONDS)
                    links = [link for link in self._links.values() if link.active]
                    caught_up = delivered and all([await link.receiving.has_received_all() for link in links])
                tasks.cancel_scope.cancel()
        return {"ok": delivered, "caughtUp": caught_up, **await self.status()}

    async def _has_sent(self, position: int) -> bool:
        await self._started.wait()
        links = list(self._links.values())
        return await self._store.read(lambda db: all(link.sending.has_sent(db, position) for link in links))

    async def _hurry(self) -> None:
        while True:
            for link in self._links.values():
                link.hurry()
            await anyio.sleep(_HURRY_SECONDS)

    @operation("team/status", command=Command("team status", _SUMMARY, Group.UPKEEP, True, names_action=True))
    async def status(self) -> TeamStatus:
        await self._started.wait()
        projects = await self._store.read_views(lambda db: [self._project(db, each) for each in self._shares(db)], True)
        return {
            "joined": bool(self._joined),
            "origin": self._store.origin,
            "servers": self._urls,
            "projects": projects,
            "problems": await self.problems(),
        }

    def _project(self, db: sqlite3.Connection, share: Share) -> Project:
        link = self._links.get(share.remote)
        unsent = self._census(share, True, db) if share.active else {}
        sql = "SELECT origin, count(*) FROM sessions WHERE team = ? AND NOT forgotten GROUP BY origin"
        return {
            "remote": share.remote,
            "key": share.key,
            "folder": share.folder,
            "shared": bool(share.active),
            "connected": bool(link and link.connection.client.is_connected),
            "replicas": link.replicas if link else None,
            "unsent": sum(unsent.get(kind, 0) for kind in ("events", "ledgerChanges", "skills")),
            "withheld": unsent.get("withheld", 0),
            "unforgotten": len(team.withdrawals(db, share.remote)),
            "received": share.received,
            "teammates": [{"origin": origin, "sessions": count} for origin, count in db.execute(sql, (share.remote,))],
            "incidents": [
                {"kind": each.kind, "count": each.times, "at": iso(each.at), "detail": each.detail}
                for each in team.incidents(db, share.remote)
            ],
        }

    async def problems(self) -> list[str]:
        if self._failure:
            return [f"team: {self._failure.message}. {self._failure.next_action}"]
        return await self._store.read(self._problems) if self._links else []

    def _problems(self, db: sqlite3.Connection) -> list[str]:
        found = []
        for link in list(self._links.values()):
            if link.active or team.withdrawals(db, link.remote):
                recent = [each.detail for each in team.incidents(db, link.remote) if each.at > now() - _INCIDENT_MILLIS]
                troubles = dict.fromkeys([*link.failures.values(), *link.risks, *recent])
                found += [f"team, {link.remote}: {trouble}" for trouble in troubles]
        return found


def _remote(folder: str) -> str:
    remote = remote_of(folder)
    if not remote or remote.startswith((".", "~")) or remote.endswith("/"):  # A relative path is no common name.
        message = "this folder is in no git repository with a remote by which other machines would know it"
        next_action = "Run this in the project. It needs a remote `origin`, or just one remote: `git remote -v`."
        raise ForgeError("no_remote", message, next_action)
    return remote
