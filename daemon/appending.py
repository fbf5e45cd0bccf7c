"""Appending what no transcript holds: the events that clients send, marks, and the daemon's own events."""

import os
from functools import partial
from typing import Annotated

import anyio

from forge.config.errors import ForgeError
from forge.daemon.store.recorder import Recorder, Refused, now
from forge.daemon.store.store import Store
from forge.daemon.store.writer import Job
from forge.events import intake, protocol
from forge.events.client.shapes import Appended, NewEvent
from forge.events.log import ids
from forge.events.log.read import head
from forge.events.log.streams import current_readings, find_session
from forge.events.model import DECISIONS, Batch, Data, Event, Name
from forge.events.operation import Cli
from forge.events.protocol import AppendParams, Request
from forge.projections import scope
from forge.projections.query import Session, SessionParams

_INLINE_BYTES = 1024 * 1024  # A larger request is prepared in a thread, so that other clients do not wait for it.


async def submit(store: Store, request: Request) -> Job[Appended]:
    size, max_chars = len(request.params), store.settings.current().max_text_chars
    if size <= _INLINE_BYTES:
        batch = _prepared(request, max_chars)
    else:
        batch = await anyio.to_thread.run_sync(_prepared, request, max_chars)
    return await store.writer.submit(partial(_record, batch), size)


def _prepared(request: Request, max_chars: int) -> Batch:
    batch = protocol.batch_of(protocol.decode_params(request, AppendParams), now())
    intake.prepare(batch, max_chars)
    return batch


def _record(batch: Batch, recorder: Recorder) -> Appended:
    recorder.require_recording()
    _require_superseded(batch, recorder)
    stored = recorder.record(batch) if batch.events else None
    if stored is Refused.FORGOTTEN:
        raise ForgeError("session_forgotten", f"session {batch.session} or its parent was forgotten", "Use a new id.")
    if stored is None or stored is Refused.EXCLUDED:
        nothing = Appended(position=head(recorder.db), appended=0, duplicates=0)
        return {**nothing, "excluded": True} if stored else nothing
    appended = len(stored.events)
    return {"position": stored.position, "appended": appended, "duplicates": len(batch.events) - appended}


def _require_superseded(batch: Batch, recorder: Recorder) -> None:
    if not any(event.supersedes for event in batch.events):
        return
    session = find_session(recorder.db, batch, recorder.origin)
    earlier = set()
    for index, event in enumerate(batch.events):
        target = event.supersedes
        if target and target not in earlier and not ids.positions(recorder.db, session and session.key, [target]):
            message = f"events[{index}] supersedes {event.supersedes!r}, which is not an earlier event of the session"
            raise ForgeError("invalid_event", message, "Send that event first. Nothing was stored.")
        earlier.add(event.id)


class MarkParams(SessionParams, kw_only=True):
    trigger: Annotated[Name, Cli("what caused it (default: manual)", "T")] = "manual"


def mark(params: MarkParams, recorder: Recorder) -> str:
    """Open a mark, and return the name of its session."""
    session = scope.resolve_to_write(recorder.db, params)
    data: Data = {"trigger": params.trigger, "hook": True}
    if not current_readings(recorder.db, session.key):
        data["unconfirmable"] = True
    add_to(session, [Event(f"mark-{os.urandom(8).hex()}", "compaction/start", now(), data)], recorder)
    return session.id


def add_to(session: Session, events: list[Event], recorder: Recorder) -> Appended:
    """Append events of the daemon's own making to a session that exists."""
    batch = Batch(session.id, events)
    if (found := find_session(recorder.db, batch, recorder.origin)) is None or found.key != session.key:
        raise ForgeError("foreign_session", f"session {session.id} belongs to another machine", "Do this there.")
    intake.prepare(batch, recorder.settings.max_text_chars)
    return _record(batch, recorder)


async def decide(store: Store, events: list[NewEvent]) -> None:
    """Append decisions of the daemon's own making."""
    if events:
        batch = Batch(DECISIONS, [Event(os.urandom(8).hex(), each["type"], now(), each["data"]) for each in events])
        await anyio.to_thread.run_sync(intake.prepare, batch, store.settings.current().max_text_chars)
        await store.writer.write(partial(_record, batch))
