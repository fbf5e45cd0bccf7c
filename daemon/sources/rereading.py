"""Decides what becomes of a session's transcripts when their translator has changed.

They are translated once without storing anything. A new reading starts only if it would differ from the stored one,
and would lose none of it.
"""

import os
import sqlite3
from contextlib import aclosing
from functools import partial
from importlib import resources
from typing import NamedTuple

import anyio
import msgspec

from forge.daemon.sources.discovery import kind_of
from forge.daemon.sources.kinds import Source
from forge.daemon.sources.reader import Chunk, Task
from forge.daemon.sources.readers import Reader
from forge.daemon.store.excluding import touched
from forge.daemon.store.recorder import Recorder, now
from forge.daemon.store.store import Store
from forge.events.hosts import HOMES
from forge.events.log import cursors, pauses, read
from forge.events.log.blocks import unpack
from forge.events.log.cursors import Cursor, Project, Stamp
from forge.events.log.database import as_list, scalar
from forge.events.model import ABOUT_SESSION, ERASED, Event, Stretch, digest, within

_SHRUNK_CHARS = 2000  # An output that is this much shorter, and under half, came from a side file that is gone.


def _version(host: str) -> str:
    package = resources.files("forge.events")
    files = [package / "hosts/base.py", package / "jsonline.py", *(package / "hosts" / host).iterdir()]
    return digest("".join(sorted(file.read_text("utf-8") for file in files if file.name.endswith(".py"))))


VERSIONS = {host: _version(host) for host in HOMES}


def next_attempt(db: sqlite3.Connection) -> int:
    # The newest reading must win, also after the clock was set back.
    return max(now(), 1 + int(scalar(db, "SELECT max(attempt) FROM streams") or 0))


def translator_of(db: sqlite3.Connection, source: Source, saved: Cursor, chunk: Chunk) -> str:
    """What began the reading that a chunk adds to. After a move or a restored export, that is not known."""
    if saved.state or source.host not in VERSIONS:
        return saved.translator
    first = next((batch for batch in chunk.batches if batch.session == chunk.session), None)
    sql = """SELECT 1 FROM sessions JOIN streams ON session = sessions.key
             WHERE id = ? AND part = ? AND rank = ? AND attempt >= ? AND current"""
    if first and (ours := first.reading) and scalar(db, sql, first.session, ours.part, ours.rank, ours.attempt):
        return ""
    return VERSIONS[source.host]


def outdated(among: list[Source] | None, db: sqlite3.Connection) -> list[list[Source]]:
    """The transcripts of each session that an earlier translator read, the latest sessions first."""
    if pauses.paused_since(db) is not None:
        return []
    wanted = None if among is None else {source.path for source in among}
    due: dict[str, int] = {}
    for path, host, session, cursor in cursors.of_sessions(db):
        if host in VERSIONS and (cursor.translator != VERSIONS[host] or _is_cut_off(cursor)):
            files = {path, path.rpartition("#")[0]}
            if (wanted is None or files & wanted) and any(map(os.path.isfile, files)):
                due[session] = cursor.stamp[1] if cursor.stamp else 0
    by_session: dict[str, list[Source]] = {session: [] for session in sorted(due, key=due.__getitem__, reverse=True)}
    for path, host, session, _ in cursors.of_sessions(db) if due else ():
        if host in VERSIONS and session in due:
            by_session[session].append(Source(path, host))
    return list(by_session.values())


def _is_cut_off(cursor: Cursor) -> bool:
    """A new reading that did not get to its end. Tailing would finish it only in a host's own folder."""
    return bool(cursor.attempt) and not cursor.stamp


class _Gist(NamedTuple):
    content: int  # a hash
    output_chars: int


def _gist(event: Event) -> _Gist:
    data = event.data
    if event.type == "session/start":  # These come from the disk as it then was.
        data = {key: value for key, value in data.items() if key not in ("project", "remote")}
    encoded = msgspec.msgpack.encode((event.type, event.time, data, event.supersedes))
    return _Gist(hash(encoded), len(data["output"]) if event.type == "tool/result" and "output" in data else 0)


class _Trial:
    """What the present translator makes of some transcripts, and how that compares with the log."""

    def __init__(self, exclude: tuple[str, ...], paused: tuple[Stretch, ...], strict: bool) -> None:
        self._exclude, self._paused, self._strict = exclude, paused, strict
        self._parts: dict[tuple[str, str, int], dict[str, _Gist]] = {}
        self._times: set[int] = set()
        self._folders: dict[str, str] = {}
        self.differs = self.loses = False
        self.projects: dict[str, Project] = {}

    def add(self, chunk: Chunk) -> None:
        self._times |= chunk.times
        for batch in chunk.batches:
            assert batch.reading
            events = batch.events or unpack(batch.packed or b"")
            # A new reading would end there, though the folder was excluded only after all this was stored.
            self.loses |= bool(touched(self._exclude, events, self._folders.get(batch.session)))
            gists = self._parts.setdefault((batch.session, batch.reading.part, batch.reading.rank), {})
            for event in events:
                gists.setdefault(event.id, _gist(event))
                self._times.add(event.time)
                if event.type == "session/start" and event.data.get("cwd"):
                    self._folders.setdefault(batch.session, event.data["cwd"])

    def compare(self, db: sqlite3.Connection) -> None:
        for (session, part, rank), gists in self._parts.items():
            sql = "SELECT key, forgotten FROM sessions WHERE id = ? AND team IS NULL"
            keys = db.execute(sql, (session,)).fetchall()
            if any(forgotten for _, forgotten in keys):
                continue
            sql = "SELECT key, rank FROM streams WHERE session = ? AND part = ? AND current"
            ranks = dict(row for key, _ in keys for row in db.execute(sql, (key, part)))
            if any(its_rank > rank for its_rank in ranks.values()):
                continue
            stored: dict[str, _Gist | None] = {}
            for event in read.stored(db, "key IN (SELECT value FROM json_each(?))", as_list(ranks)):
                stored[event.id] = gists.get(event.id) if event.type == ERASED else _gist(event)
                self.loses |= self._is_lost(session, event, gists)
                if event.type == "session/start" and event.data.get("cwd") and event.data.get("project"):
                    self.projects.setdefault(event.data["cwd"], (event.data["project"], event.data.get("remote")))
            self.differs |= list(stored.items()) != list(gists.items())

    def _is_lost(self, session: str, event: Event, gists: dict[str, _Gist]) -> bool:
        if event.type == ERASED:
            # A forgotten record is kept out by its id, which a new translator may not give it.
            return not within(event.time, self._paused)
        if event.id in gists:
            now_chars, then_chars = gists[event.id].output_chars, _gist(event).output_chars
            return then_chars - now_chars > max(_SHRUNK_CHARS, now_chars)
        if event.id.startswith(ABOUT_SESSION):
            return bool(event.data.get("cwd")) and session not in self._folders
        # If its record is still there, the translator now reads that otherwise.
        return self._strict or event.time not in self._times


async def review(store: Store, sources: list[Source], reader: Reader) -> list[tuple[Source, Stamp]]:
    """Returns those that are now to be read from their start. The caller holds their locks."""
    paths, version, settings = [source.path for source in sources], VERSIONS[sources[0].host], store.settings.current()
    saved, paused = await store.read(lambda db: (cursors.load(db, paths), tuple(pauses.ended(db))))
    if all(cursor.translator == version for cursor in saved):
        cut_off = [source for source, cursor in zip(sources, saved, strict=True) if _is_cut_off(cursor)]
        return [(source, stamp) for source in cut_off for stamp in await _stamps(source)]
    trial = _Trial(settings.exclude, paused, strict=any(cursor.rewritten for cursor in saved))
    ends: dict[Source, Cursor] = {}
    for source, cursor in zip(sources, saved, strict=True):
        for stamp in await _stamps(source):
            fresh = Cursor(attempt=cursor.attempt, translator=version, rewritten=cursor.rewritten)
            async with aclosing(
                reader([Task(os.fsencode(source.path), source.host, fresh, stamp, settings, paused)])
            ) as chunks:
                async for chunk in chunks:
                    await anyio.to_thread.run_sync(trial.add, chunk)
                    ends[source] = chunk.cursor or fresh
    await store.read(trial.compare, scans=True)
    restarted = await store.writer.write(partial(_settle, dict(zip(sources, saved, strict=True)), ends, trial))
    return [(source, end.stamp) for source, end in ends.items() if restarted and end.stamp]


async def _stamps(source: Source) -> list[Stamp]:
    return list((await anyio.to_thread.run_sync(kind_of(source).stamps, source.path)).values())


def _settle(saved: dict[Source, Cursor], ends: dict[Source, Cursor], trial: _Trial, recorder: Recorder) -> bool:
    """Whether a new reading starts."""
    recorder.require_recording()
    db = recorder.db
    if cursors.load(db, [source.path for source in saved]) != list(saved.values()):
        return False  # The session was forgotten or imported again meanwhile.
    restarts = trial.differs and not trial.loses
    attempt = next_attempt(db) if restarts else 0
    for source, cursor in saved.items():
        if restarts:
            cursor = Cursor(attempt=attempt, projects=trial.projects)
        elif source in ends and not trial.differs:
            cursor = ends[source]
        cursors.restart(db, source.path, msgspec.structs.replace(cursor, translator=VERSIONS[source.host]))
    return restarts
