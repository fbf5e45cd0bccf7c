"""The one function that adds events to the log."""

import sqlite3
from itertools import groupby
from typing import NamedTuple

from forge.events.log import copies, ids
from forge.events.log.blocks import pack
from forge.events.log.database import as_list
from forge.events.log.read import head
from forge.events.log.streams import create_session, stream_for, streams_of
from forge.events.model import ERASED, REWIND, TOMBSTONE, Batch, Event, digest, short_id
from forge.events.projects import normalise_remote


class Stored(NamedTuple):
    """What one append added."""

    session: int
    stream: int | None
    events: list[Event]
    position: int
    created: bool
    transcript: bool
    team: str | None


def append(db: sqlite3.Connection, origin: str, session: int | None, batch: Batch) -> Stored:
    """Store the events whose ids their stream does not have yet. `session` is None for a new one."""
    created = session is None
    if session is None:
        session = create_session(db, batch, origin)
    position = head(db)
    stream = stream_for(db, session, batch.reading)
    if stream is None:
        return Stored(session, None, [], position, created, batch.reading is not None, batch.team)

    events, packed = batch.events, batch.packed
    names = [short_id(event.id) for event in events]
    if batch.reading:
        copies.link(db, session, stream, batch)
        if forgotten := copies.forgotten_ids(db, session, stream, batch):
            pairs = zip(events, names, strict=True)
            events, packed = [erased(event) if name in forgotten else event for event, name in pairs], None

    # An export may hold a reading that has been replaced here, whose ids need not be the present one's.
    replaced = streams_of(db, session, batch.reading) if batch.origin and batch.reading else []
    seen = set() if created else ids.held(db, [stream, *replaced], names)
    runs = [(0, events)] if events else []
    if seen or len(set(names)) < len(names):
        runs, packed = _unseen_runs(events, names, seen), None
    for offset, run in runs:
        first, position = position + 1, position + len(run)
        seq = first if batch.seq is None else batch.seq + offset
        corrects = any(event.supersedes or event.type == REWIND for event in run)
        row = (position, first, stream, batch.origin or origin, seq, run[-1].time, corrects, packed or pack(run))
        db.execute("INSERT INTO blocks VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        listed = as_list(names[offset : offset + len(run)])
        db.execute("INSERT INTO ids SELECT ?, value, ? + key FROM json_each(?)", (stream, first, listed))

    stored = [event for _, run in runs for event in run]
    for event in stored:
        if event.type == "session/start":
            _describe(db, session, event)
        elif event.type == ERASED:
            db.execute("INSERT OR IGNORE INTO erased VALUES (?, ?)", (session, short_id(event.id)))
        elif event.type == TOMBSTONE:
            db.execute("UPDATE sessions SET forgotten = 1, cwd = NULL WHERE key = ?", (session,))
    return Stored(session, stream, stored, position, created, batch.reading is not None, batch.team)


def erased(event: Event) -> Event:
    return Event(event.id, ERASED, event.time, {})


def _unseen_runs(events: list[Event], names: list[str], seen: set[str]) -> list[tuple[int, list[Event]]]:
    """The new events as unbroken runs, each with its offset, so that sequence numbers stay true."""
    indexes = []
    for index, name in enumerate(names):
        if name not in seen:
            seen.add(name)
            indexes.append(index)
    runs = [[index for _, index in run] for _, run in groupby(enumerate(indexes), lambda pair: pair[1] - pair[0])]
    return [(run[0], events[run[0] : run[-1] + 1]) for run in runs]


def _describe(db: sqlite3.Connection, session: int, start: Event) -> None:
    if cwd := start.data.get("cwd"):
        project, remote = start.data.get("project") or cwd, start.data.get("remote")
        row = (cwd, digest(project), digest(normalise_remote(remote)) if remote else None, session)
        sql = "UPDATE sessions SET cwd = ?, project_digest = ?, remote_digest = ? WHERE key = ? AND cwd IS NULL"
        db.execute(sql, row)
    if parent := start.data.get("parent"):
        db.execute("INSERT OR IGNORE INTO subagents VALUES (?, ?)", (parent, session))
