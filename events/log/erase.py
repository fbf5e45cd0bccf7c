"""The only deletion."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from forge.config.errors import ForgeError
from forge.events.log.append import append, erased
from forge.events.log.blocks import pack
from forge.events.log.database import as_list, column, get_meta, scalar, set_meta, storage_errors
from forge.events.log.read import block, head
from forge.events.model import ABOUT_SESSION, TITLE, TOMBSTONE, Batch, Event

_STREAMS = "SELECT key FROM streams WHERE session = :session"


def erase(db: sqlite3.Connection, origin: str, session: int, originals: list[int], now: int) -> None:
    """Replace a session by a tombstone and blank its records in its forks.

    `originals` are the streams that the session itself copied from. The ids of its own records stay, so that
    copies which arrive later are recognised.
    """
    sql = "SELECT id, iif(team IS NULL, ?, origin) FROM sessions WHERE key = ?"
    name, origin = db.execute(sql, (origin, session)).fetchone()
    values = {"session": session, "kept": head(db), "originals": as_list(originals)}
    # The tombstone comes first, so that the highest position is never deleted and used again.
    append(db, origin, session, Batch(name, [Event(f"{ABOUT_SESSION}forgotten:{now}", TOMBSTONE, now, {})]))
    db.execute(
        f"""DELETE FROM ids WHERE stream IN ({_STREAMS}) AND position <= :kept
            AND (id GLOB '{ABOUT_SESSION}*' AND id NOT GLOB '{TITLE}*'
                 OR id IN (SELECT id FROM ids WHERE stream IN (SELECT value FROM json_each(:originals))))""",
        values,
    )
    with _unguarded(db):
        _blank_copies(db, session)
        db.execute(f"DELETE FROM blocks WHERE stream IN ({_STREAMS}) AND last <= :kept", values)
    db.execute("UPDATE streams SET current = 0 WHERE session = ? AND part IS NOT NULL", (session,))
    db.execute("DELETE FROM sources WHERE session = ?", (name,))
    db.execute("UPDATE team_sent SET state = 'closing' WHERE session = ? AND state != 'closed'", (session,))


def blank(db: sqlite3.Connection, session: int, ids: list[str]) -> bool:
    """Blank the records that their origin has blanked since it sent them. Returns whether there were any."""
    copies = db.execute(
        """SELECT session, id, position FROM streams JOIN ids ON stream = key
           WHERE session = ?1 AND id IN (SELECT value FROM json_each(?2))
           AND id NOT IN (SELECT id FROM erased WHERE session = ?1)""",
        (session, as_list(ids)),
    ).fetchall()
    with _unguarded(db):
        _blank(db, copies)
    return bool(copies)


@contextmanager
def _unguarded(db: sqlite3.Connection) -> Iterator[None]:
    """Lifts the triggers that keep the log append-only. On an error, the rollback puts them back."""
    set_meta(db, "forgetting", "1")
    set_meta(db, "traces", "1")  # until `remove_traces` has finished, which a crash may put off to the next start
    yield
    db.execute("DELETE FROM meta WHERE key = 'forgetting'")


def _blank_copies(db: sqlite3.Connection, session: int) -> None:
    copies = db.execute(
        f"""SELECT streams.session, theirs.id, theirs.position FROM kin
            JOIN streams ON streams.key = kin.other JOIN sessions ON sessions.key = streams.session
            JOIN ids AS ours ON ours.stream = kin.stream
            JOIN ids AS theirs ON theirs.stream = kin.other AND theirs.id = ours.id
            WHERE kin.stream IN ({_STREAMS}) AND NOT forgotten""",
        {"session": session},
    ).fetchall()
    _blank(db, copies)
    sql = "UPDATE team_sent SET state = 'stale' WHERE state = 'open' AND session IN (SELECT value FROM json_each(?))"
    db.execute(sql, (as_list({copy[0] for copy in copies}),))


def _blank(db: sqlite3.Connection, copies: list[tuple[int, str, int]]) -> None:
    """Each copy is a session, an id and a position."""
    db.executemany("INSERT OR IGNORE INTO erased VALUES (?, ?)", [copy[:2] for copy in copies])
    positions = {position for _, _, position in copies}
    sql = "SELECT DISTINCT (SELECT min(last) FROM blocks WHERE last >= value) FROM json_each(?)"
    for last in column(db, sql, as_list(positions)):
        events = block(db, last)
        placed = enumerate(events, last - len(events) + 1)
        blanked = [erased(event) if position in positions else event for position, event in placed]
        db.execute("UPDATE blocks SET body = ? WHERE last = ?", (pack(blanked), last))


def remove_traces(db: sqlite3.Connection) -> None:
    """Outside a transaction: leave no deleted byte in the file or its WAL."""
    # secure_delete has zeroed what was deleted; this also drops what page splits left behind, if there is room.
    with suppress(ForgeError), storage_errors():
        db.execute("VACUUM")
    if not tidy_wal(db):
        message = "the sessions are forgotten, but their text may remain in the database files"
        raise ForgeError(
            "storage_failed", message, "Free some space, close other readers of forge.db, and restart the daemon."
        )
    with storage_errors():
        db.execute("DELETE FROM meta WHERE key = 'traces'")


def has_traces(db: sqlite3.Connection) -> bool:
    return bool(get_meta(db, "traces"))


def tidy_wal(db: sqlite3.Connection) -> bool:
    """Move the WAL's pages into the file and empty it. False if a reader or a full disk prevents that."""
    with suppress(ForgeError), storage_errors():
        return not scalar(db, "PRAGMA main.wal_checkpoint(TRUNCATE)")
    return False
