"""Applies new rules of redaction, once, to what earlier rules let through."""

import sqlite3
import sys
from pathlib import Path

import msgspec

from forge.config.paths import Home
from forge.events.log import copies, cursors, erase
from forge.events.log.database import get_meta, set_meta, transaction
from forge.events.log.read import block
from forge.events.scrub import RULES_VERSION
from forge.events.scrub.secrets import redact
from forge.events.scrub.values import scrub, scrub_data

_BLOCKS_AT_ONCE = 200
_UNCUT = sys.maxsize


def redact_stored(home: Home, db: sqlite3.Connection) -> None:
    """Comes before the views are installed, which another `RULES_VERSION` has made anew.

    Each transaction notes how far it came, so a start that is killed costs the next one little. The version is
    noted last, and until then nothing is read without a daemon.
    """
    if get_meta(db, "redaction") == RULES_VERSION:
        return
    progress = f"redaction {RULES_VERSION} reached"
    sql = f"SELECT last, stream FROM blocks WHERE last > ? ORDER BY last LIMIT {_BLOCKS_AT_ONCE}"
    while blocks := db.execute(sql, (int(get_meta(db, progress) or 0),)).fetchall():
        with transaction(db):
            for last, stream in blocks:
                _redact_block(db, last, stream)
            set_meta(db, progress, str(blocks[-1][0]))
    for path in (home.log, f"{home.log}.1"):
        _redact_file(Path(path))
    with transaction(db):
        if _redact_beside_the_log(db):
            set_meta(db, "traces", "1")
        db.execute("DELETE FROM meta WHERE key GLOB 'redaction * reached'")
        set_meta(db, "redaction", RULES_VERSION)


def _redact_block(db: sqlite3.Connection, last: int, stream: int) -> None:
    """Ids stay as they are, since decisions, forks and teammates name events by them."""
    events = block(db, last)
    scrub_data(events, _UNCUT)
    copies.redact_landmarks(db, stream, block(db, last), events)
    if erase.rewrite(db, [last], lambda position, _: events[position - last - 1]):
        # What a team's stream holds of the session is withdrawn, and sent again as it is now.
        sql = """UPDATE team_sent SET state = 'stale' WHERE state = 'open' AND session =
                 (SELECT session FROM streams WHERE key = ?)"""
        db.execute(sql, (stream,))


def _redact_beside_the_log(db: sqlite3.Connection) -> bool:
    """Returns whether anything changed."""
    before = db.total_changes
    db.create_function("redact", 1, redact)
    db.create_function("redact_cursor", 1, _redact_cursor)
    db.execute("UPDATE sources SET cursor = redact_cursor(cursor) WHERE cursor != redact_cursor(cursor)")
    db.execute("UPDATE team_incidents SET detail = redact(detail) WHERE detail != redact(detail)")
    db.execute("UPDATE sessions SET cwd = redact(cwd) WHERE cwd IS NOT NULL AND cwd != redact(cwd)")
    return db.total_changes > before


def _redact_cursor(stored: bytes) -> bytes:
    cursor = msgspec.msgpack.decode(stored, type=cursors.Cursor)
    if cursor.state:
        scrub(state := msgspec.msgpack.decode(cursor.state), _UNCUT)
        cursor.state = msgspec.msgpack.encode(state)
    cursor.trouble.first_bad = cursor.trouble.first_bad and redact(cursor.trouble.first_bad)
    return msgspec.msgpack.encode(cursor)


def _redact_file(path: Path) -> None:
    """In place, since the daemon has its log open for appending."""
    text = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
    if (redacted := redact(text)) != text:
        path.write_text(redacted, encoding="utf-8")
