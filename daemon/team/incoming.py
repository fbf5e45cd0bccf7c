"""Stores what came from a project's stream, in one transaction with the cursor."""

import sqlite3

from forge.daemon.store.recorder import Recorder, now
from forge.daemon.store.store import erase_sessions
from forge.daemon.team.admission import Delivery
from forge.events.log import erase, ids, team
from forge.events.log.database import column, scalar
from forge.events.log.streams import find_session
from forge.events.log.team import Share
from forge.events.model import DECISIONS, ERASED, Batch, qualified
from forge.events.scrub.secrets import redact


def store(share: Share, deliveries: list[Delivery], cursor: tuple[int, int] | None, recorder: Recorder) -> bool:
    """Returns whether anything was erased."""
    erased = False
    for delivery in deliveries:
        if delivery.session and not _is_here_already(share, delivery, recorder):
            erased |= _store(share, delivery, recorder)
        if delivery.refusal:
            whose = f" from {delivery.origin}" if delivery.origin else ""
            detail = f"message {delivery.sequence}{whose} was refused: {redact(delivery.refusal[:1000])[:200]}"
            team.note_incident(recorder.db, share.remote, "refused", now(), detail, delivery.sequence)
    if cursor:
        team.note_received(recorder.db, share, *cursor)
    return erased


def start_over(remote: str, stream: str, recorder: Recorder) -> None:
    if team.share(recorder.db, remote).stream:
        detail = "the stream is a new one, or has lost messages; this machine sends its events again"
        team.note_incident(recorder.db, remote, "restarted", now(), detail, None)
    team.start_over(recorder.db, remote, stream)


def _is_here_already(share: Share, delivery: Delivery, recorder: Recorder) -> bool:
    """Whether this database holds the session as its own: it is a copy, or was restored, or imported an export."""
    db = recorder.db
    sql = "SELECT key FROM sessions WHERE id = ? AND origin = ? AND team IS NULL AND id != ?"
    session = scalar(db, sql, delivery.session, delivery.origin, DECISIONS)
    if delivery.origin == recorder.origin:
        detail = (
            "messages with this machine's origin came from elsewhere: forge.db was copied, or restored from a backup"
        )
        team.note_incident(db, share.remote, "copy", now(), detail, delivery.sequence)
        if session:
            # So a `forget` here reaches the stream, and what was forgotten after the backup is not sent again.
            team.note_sending(db, share.remote, [session])
            if delivery.forgets:
                team.mark(db, share.remote, session, "closing")
    elif session and (difference := _difference(db, session, delivery)):
        # It counts as this user's own, so the stream may not change it.
        name = qualified(delivery.session, delivery.origin)
        detail = f"session {name} came here in an export, and {difference}"
        team.note_incident(db, share.remote, "imported", now(), detail, delivery.sequence)
    return bool(session)


def _difference(db: sqlite3.Connection, session: int, delivery: Delivery) -> str | None:
    if scalar(db, "SELECT forgotten FROM sessions WHERE key = ?", session):
        return None
    if delivery.forgets:
        return "its origin has forgotten it; run `forge-cli forget --session` on it here too"
    names = {event.id for batch in delivery.batches for event in batch.events}
    held = ids.held(db, column(db, "SELECT key FROM streams WHERE session = ?", session), names)
    return "its origin has more of it; import a newer export" if len(held) < len(names) else None


def _store(share: Share, delivery: Delivery, recorder: Recorder) -> bool:
    db = recorder.db
    name = qualified(delivery.session, delivery.label)
    session = find_session(db, Batch(name, [], team=share.remote), delivery.label)
    if session and session.team != share.remote:
        delivery.refusal = "its session belongs to another project"
        return False
    if delivery.forgets:
        if not session:
            db.execute("INSERT OR IGNORE INTO team_forgotten VALUES (?, ?)", (share.remote, name))
        elif not session.forgotten:
            erase_sessions([session.key], recorder)
            return True
        return False
    if delivery.session == DECISIONS:
        session = find_session(db, Batch(DECISIONS, []), recorder.origin)
    blanks = [event.id for batch in delivery.batches for event in batch.events if event.type == ERASED]
    erased = bool(session and blanks and not session.forgotten and erase.blank(db, session.key, blanks))
    if session and erased:
        recorder.fold()
        recorder.projector.refold(session.key)
    for batch in delivery.batches:
        if batch.session == DECISIONS:
            _name_own_turns(db, share, batch)
        recorder.record(batch)
    return erased


def _name_own_turns(db: sqlite3.Connection, share: Share, decisions: Batch) -> None:
    """A teammate's ledger change may rest on a session that came from here, but on no other of this machine's."""
    sql = """SELECT 1 FROM sessions JOIN team_sent ON session = key
             WHERE id = ? AND origin = ? AND team_sent.remote = ?"""
    unshared = "SELECT 1 FROM sessions WHERE id = ? AND team IS NOT ?"
    for event in decisions.events:
        for turn in event.data.get("turns", ()):
            name, _, origin = turn["session"].rpartition("@")
            if scalar(db, sql, name, origin, share.remote):
                turn["session"] = name
            elif not name or scalar(db, unshared, turn["session"], share.remote):
                turn["session"] = ""
    decisions.packed = None
