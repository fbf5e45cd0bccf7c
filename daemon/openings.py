"""Gives each new session its opening. A host waits for that, so each project's advice is kept ready."""

import sqlite3
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import anyio

from forge.config.errors import ForgeError
from forge.daemon.sources.watcher import Watcher
from forge.daemon.store.recorder import now
from forge.daemon.store.store import Store
from forge.events.hosts import DIALECTS
from forge.events.hosts.hooks import Meaning, Payload
from forge.events.log import pauses
from forge.events.model import Event
from forge.events.projects import project_of
from forge.events.recent import remember
from forge.projections import scope
from forge.projections.brief.query import brief_text
from forge.projections.findings import telling
from forge.projections.queries import opening
from forge.projections.queries.notices import was_given
from forge.projections.queries.opening import Notice
from forge.projections.query import Context, Session
from forge.projections.views import sessions

_WAIT_SECONDS, _CLAIM_SECONDS, _QUIET_SECONDS = 0.5, 1, 0.3
_CHEAP_SECONDS = 0.02  # Advice that takes longer to weigh may trail the work of a session that is still running.
_CPU_SHARE = 0.02
_PROJECTS = 8
_JUST_ENDED_MILLIS = 5000
RECEIPT = "opening"


class _Stamp(NamedTuple):
    work: float
    decided: tuple[int, int]  # A dismissal or a `forget` must count at once.


class _Ready(NamedTuple):
    weighed: list[telling.Weighed]
    stamp: _Stamp
    seconds: float


@dataclass
class _Opening:
    """A host's first hooks come before its transcript, and so before the session is in the log."""

    source: str | None
    cleared: str | None = None  # the session that it replaces; empty if that could be either of two
    offered_at: float = -_CLAIM_SECONDS
    offered: list[Event] = field(default_factory=list)
    unlogged: list[Event] = field(default_factory=list)
    given: set[str] = field(default_factory=set)
    is_whole: bool = False
    done: bool = False


class Openings:
    def __init__(self, store: Store, watcher: Watcher) -> None:
        self._store, self._watcher = store, watcher
        self._ready: dict[str, _Ready] = {}
        self._is_keeping_ready = False
        self._openings: dict[str, _Opening] = {}
        self._ended: dict[str, int] = {}
        self._cleared: tuple[str, str, int] | None = None  # the host, the session and the time

    def note(self, host: str, name: str, payload: Payload, meaning: Meaning) -> None:
        if not self._is_keeping_ready:
            self._is_keeping_ready = True
            self._watcher.read_meanwhile(self._keep_ready)
        if payload.hook_event_name == "SessionEnd":
            remember(self._ended, name, now() + _JUST_ENDED_MILLIS, most=256)  # Its last records may follow.
            if payload.reason == "clear":
                # Two at once cannot be told apart.
                self._cleared = (host, "" if self._just_cleared(host) not in (None, name) else name, now())
        elif meaning.starts_session and (due := self._openings.get(name)) and not due.source:
            # Its first prompt was reported before its start.
            due.source, due.done, due.offered_at = payload.source, False, -_CLAIM_SECONDS
        elif name not in self._openings and (meaning.opens_context or payload.source in ("resume", "fork")):
            source = payload.source if meaning.starts_session else None
            remember(self._openings, name, _Opening(source, done=payload.source in ("resume", "fork")), most=256)
        if meaning.starts_session and payload.source == "clear":
            self._openings[name].cleared, self._cleared = payload.cleared or self._just_cleared(host), None

    def _just_cleared(self, host: str) -> str | None:
        by, name, at = self._cleared or ("", "", 0)
        return name if by == host and now() - at < _JUST_ENDED_MILLIS else None

    async def offer(self, host: str, name: str, payload: Payload, meaning: Meaning) -> str:
        """The text that is due, which counts as given once it is confirmed."""
        due = self._openings.get(name)
        if meaning.starts_subagent or meaning.lost_opening:
            return "".join(each.text for each in await self.advice(payload.cwd, host))
        if not due or due.done or not meaning.carries_context or anyio.current_time() < due.offered_at + _CLAIM_SECONDS:
            return ""
        due.offered_at = anyio.current_time()
        folder, notices, weighed = await self._store.read_views(partial(self._open, host, name, payload, due))
        if folder and weighed is None:
            weighed = await self._weighed(folder)
        due.is_whole = not folder or weighed is not None  # Otherwise the next hook brings the advice.
        notices += opening.advice(weighed, folder, host, now()) if folder and weighed else []
        notices = [each for each in notices if each.given.id not in due.given]
        due.offered = [each.given for each in notices]
        if not notices:
            self.confirm(name)
        return "\n\n".join(each.text for each in notices)

    def confirm(self, name: str) -> None:
        if (due := self._openings.get(name)) and not due.done:
            due.unlogged, due.done = due.unlogged + due.offered, due.is_whole
            due.given |= {event.id for event in due.offered}
            due.offered, due.offered_at = [], -_CLAIM_SECONDS

    def unlogged(self, name: str) -> list[Event]:
        """Ask once the session is in the log, and append them to it."""
        due = self._openings.get(name, _Opening(None))
        events, due.unlogged = due.unlogged, []
        return events

    async def advice(self, folder: str | None, host: str, name: str = "advice") -> list[Notice]:
        """For a new context in a session that is not new: a subagent's, or after a compaction or a resume."""

        def look(db: sqlite3.Connection) -> list[telling.Weighed] | None:
            return self._if_ready(db, folder) if folder and self._may_speak(db, folder) else []

        if (weighed := await self._store.read_views(look)) is None and folder:
            weighed = await self._weighed(folder)
        return opening.advice(weighed, folder, host, now(), name) if folder and weighed else []

    def _may_speak(self, db: sqlite3.Connection, folder: str) -> bool:
        usable = folder.startswith("/") and "\0" not in folder
        return usable and not self._store.settings.current().excludes(folder) and pauses.paused_since(db) is None

    def _open(
        self, host: str, name: str, payload: Payload, due: _Opening, db: sqlite3.Connection
    ) -> tuple[str | None, list[Notice], list[telling.Weighed] | None]:
        context, totals = Context(db, self._store.settings.current()), sessions.SessionRow()
        if session := _own(db, name):
            totals = sessions.totals(context, session)
            # One that was seen to start is owed its opening, even if a hook was too early for it.
            if totals.fork_of or not (due.source or opening.is_new(totals)):
                return None, [], None
            due.given |= {each for each in ("notice:advice", "notice:handover") if was_given(db, session, each)}
        folder = totals.cwd or payload.cwd
        if not folder or not self._may_speak(db, folder) or (totals.host != host and totals.host in DIALECTS):
            return None, [], None
        follows = due.source and totals.parent is None and context.settings.handover_enabled
        text = self._handover(context, host, name, folder, due) if follows else None
        return folder, opening.handover(text, now()), self._if_ready(db, folder)

    def _handover(self, context: Context, host: str, name: str, folder: str, due: _Opening) -> str | None:
        if due.source != "clear":
            last = opening.last_session(context, folder, name, now(), self._ended)
            return last and opening.unfinished(context, last, now())
        if due.cleared is not None:
            last = _own(context.db, due.cleared)
        else:
            last = opening.last_session(context, folder, name, now(), self._ended)
        if not last or not sessions.totals(context, last).turns:
            return None
        remember(self._ended, last.id, now(), most=256)
        lead = "[forge] That session ended when the user cleared the context. Use it only if they go on with that work."
        return f"{brief_text(context, last, folder)}\n{lead}"

    def _if_ready(self, db: sqlite3.Connection, folder: str) -> list[telling.Weighed] | None:
        if not self._store.settings.current().advice_enabled:
            return []
        ready, stamp = self._ready.get(project_of(folder)), _stamp(db, folder)
        if ready and ready.stamp.decided == stamp.decided and (ready.stamp == stamp or ready.seconds > _CHEAP_SECONDS):
            return ready.weighed
        return None

    async def _weighed(self, folder: str) -> list[telling.Weighed] | None:
        """None if it takes longer than a hook can wait."""
        project = project_of(folder)
        earlier = self._ready.get(project)
        with anyio.move_on_after(_WAIT_SECONDS):
            await self._watcher.read_meanwhile(partial(self._prepare, folder)).wait()
            return ready.weighed if (ready := self._ready.get(project)) and ready is not earlier else []
        return None

    async def _prepare(self, folder: str) -> None:
        def weigh(db: sqlite3.Connection) -> _Ready:
            start = time.thread_time()
            weighed = telling.weigh(Context(db, self._store.settings.current()), folder)
            return _Ready(weighed, stamp, time.thread_time() - start)

        # Taken first, since the indexes may trail what comes after it.
        stamp = await self._store.read_views(lambda db: _stamp(db, folder))
        await self._store.indexes_ready(required=True)
        ready = await self._store.read_views(weigh, scans=True)
        self._ready.pop(project_of(folder), None)
        remember(self._ready, project_of(folder), ready)

    async def _keep_ready(self) -> None:
        """For the projects that were last worked on. It starts with the first hook."""
        while True:
            await self._store.writer.lull(_QUIET_SECONDS, 60)
            committed, seconds = self._store.writer.committed, 0.0
            with suppress(ForgeError):  # `status` reports bad settings and a failing disk.
                for folder in await self._store.read_views(self._outdated, scans=True):
                    await self._prepare(folder)
                    seconds += self._ready[project_of(folder)].seconds
            await anyio.sleep(seconds / _CPU_SHARE)
            await committed.wait()

    def _outdated(self, db: sqlite3.Connection) -> list[str]:
        if not self._store.settings.current().advice_enabled:
            return []
        sql = """SELECT cwd, max(last_at) FROM view_sessions WHERE cwd IS NOT NULL AND last_at > ?
                 GROUP BY project ORDER BY 2 DESC LIMIT ?"""
        folders = [folder for folder, _ in db.execute(sql, (now() - telling.STALE_MILLIS, _PROJECTS))]
        stamps = {project: ready.stamp for project, ready in list(self._ready.items())}
        return [each for each in folders if "\0" not in each and stamps.get(project_of(each)) != _stamp(db, each)]


def _own(db: sqlite3.Connection, name: str) -> Session | None:
    with suppress(ForgeError):
        if (session := scope.own_named(db, name)).id == name:
            return session
    return None


def _stamp(db: sqlite3.Connection, folder: str) -> _Stamp:
    work, decided, forgotten = db.execute(
        f"""SELECT (SELECT total(steps + tool_calls) FROM view_sessions WHERE tool_calls AND {scope.IN_PROJECT}),
                   (SELECT total(at + undone) FROM view_kept_lines) + (SELECT total(number) FROM view_dismissed),
                   (SELECT count(*) FROM sessions WHERE forgotten)""",
        scope.project_values(folder),
    ).fetchone()
    return _Stamp(work, (decided, forgotten))
