"""The only deletion: what is forgotten."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from forge.config.errors import ForgeError
from forge.events.log import ids
from forge.events.log.append import append, erased
from forge.events.log.blocks import pack
from forge.events.log.database import as_list, column, get_meta, scalar, set_meta, storage_errors
from forge.events.log.read import block, head
from forge.events.model import ABOUT_SESSION, ERASED, TITLE, TOMBSTONE, Batch, Event, digest, short_id

_LISTED = "(SELECT value FROM json_each(?))"


def erase(db: sqlite3.Connection, origin: str, sessions: dict[int, list[int]], now: int) -> None:
    """Replace sessions by tombstones and blank their records in their forks.

    Each comes with the streams that it copied from. The ids of its own records stay, so that copies which arrive
    later are recognised. What has no index by session is swept once for all, or the work would be quadratic.
    """
    keys, kept = as_list(sessions), head(db)
    own_streams = f"SELECT key FROM streams WHERE session IN {_LISTED}"
    about = f"id GLOB '{ABOUT_SESSION}*' AND id NOT GLOB '{TITLE}*'"
    db.execute(f"DELETE FROM ids WHERE stream IN ({own_streams}) AND {about}", (keys,))
    for session, originals in sessions.items():
        if originals:
            sql = f"""DELETE FROM ids AS ours WHERE stream IN (SELECT key FROM streams WHERE session = ?)
                      AND EXISTS (SELECT 1 FROM ids WHERE stream IN {_LISTED} AND id = ours.id)"""
            db.execute(sql, (session, as_list(originals)))
    # The tombstones come first, so that the highest position is never deleted and used again.
    tombstone = [Event(f"{ABOUT_SESSION}forgotten:{now}", TOMBSTONE, now, {})]
    packed, sql = pack(tombstone), f"SELECT key, id, iif(team IS NULL, ?, origin) FROM sessions WHERE key IN {_LISTED}"
    for session, name, its_origin in db.execute(sql, (origin, keys)).fetchall():
        append(db, its_origin, session, Batch(name, tombstone, packed=packed))
    _blank_copies(db, keys)
    with unguarded(db):
        db.execute(f"DELETE FROM blocks WHERE stream IN ({own_streams}) AND +last <= ?", (keys, kept))
    db.execute(f"UPDATE streams SET current = 0 WHERE session IN {_LISTED} AND part IS NOT NULL", (keys,))
    db.execute(f"DELETE FROM sources WHERE session IN (SELECT id FROM sessions WHERE key IN {_LISTED})", (keys,))
    db.execute(f"UPDATE team_sent SET state = 'closing' WHERE session IN {_LISTED} AND state != 'closed'", (keys,))


def erase_decisions(db: sqlite3.Connection, events: list[Event]) -> set[int]:
    """Blank decisions, given with their positions. Returns the sessions that held them.

    A blank keeps a digest of its project, so that it goes to the team that may have the text, and to no other.
    """
    blanks = {}
    for event in events:
        project = event.data.get("remote") or event.data.get("project")
        blanks[event.position] = Event(event.id, ERASED, event.time, {"of": digest(project)} if project else {})
    sql = f"SELECT session FROM streams JOIN blocks ON stream = key WHERE last IN {_LISTED}"
    blocks = _blocks_at(db, blanks)
    sessions = set(column(db, sql, as_list(blocks)))
    db.executemany(
        "INSERT OR IGNORE INTO erased VALUES (?, ?)", [(key, short_id(each.id)) for key in sessions for each in events]
    )
    rewrite(db, blocks, blanks.get)
    if any(each.data for each in blanks.values()):
        _send_again(db, sessions)
    return sessions


def rewrite(db: sqlite3.Connection, blocks: Iterable[int], change: Callable[[int, Event], Event]) -> bool:
    """Put each event of some blocks, given with its position, through `change`. Returns whether any changed.

    A block is named by its last position. Afterwards, fold the sessions again and `remove_traces`.
    """
    changed = False
    for last in blocks:
        events = block(db, last)
        rewritten = [change(*numbered) for numbered in enumerate(events, last - len(events) + 1)]
        if rewritten != events:
            changed = True
            with unguarded(db):
                db.execute("UPDATE blocks SET body = ? WHERE last = ?", (pack(rewritten), last))
    return changed


def blank(db: sqlite3.Connection, session: int, event_ids: list[str]) -> bool:
    """Blank the records that their origin has blanked since it sent them. Returns whether there were any."""
    _blank(db, copies := ids.unblanked(db, session, event_ids))
    return bool(copies)


@contextmanager
def unguarded(db: sqlite3.Connection) -> Iterator[None]:
    """Lifts the triggers that keep the log append-only. On an error, the rollback puts them back."""
    set_meta(db, "forgetting", "1")
    set_meta(db, "traces", "1")  # until `remove_traces` has finished, which a crash may put off to the next start
    yield
    db.execute("DELETE FROM meta WHERE key = 'forgetting'")


def _blank_copies(db: sqlite3.Connection, sessions: str) -> None:
    copies = db.execute(
        f"""SELECT streams.session, theirs.id, theirs.position FROM kin
            CROSS JOIN streams ON streams.key = kin.other CROSS JOIN sessions ON sessions.key = streams.session
            CROSS JOIN ids AS ours ON ours.stream = kin.stream
            CROSS JOIN ids AS theirs ON theirs.stream = kin.other AND theirs.id = ours.id
            WHERE kin.stream IN (SELECT key FROM streams WHERE session IN {_LISTED}) AND NOT forgotten""",
        (sessions,),
    ).fetchall()
    _blank(db, copies)
    _send_again(db, {copy[0] for copy in copies})


def _send_again(db: sqlite3.Connection, sessions: set[int]) -> None:
    """Their messages are deleted from the teams' streams, and sent again as they now are."""
    sql = f"UPDATE team_sent SET state = 'stale' WHERE state = 'open' AND session IN {_LISTED}"
    db.execute(sql, (as_list(sessions),))


def _blank(db: sqlite3.Connection, copies: list[tuple[int, str, int]]) -> None:
    """Each copy is a session, a short id and a position."""
    db.executemany("INSERT OR IGNORE INTO erased VALUES (?, ?)", [copy[:2] for copy in copies])
    positions = {position for _, _, position in copies}
    rewrite(db, _blocks_at(db, positions), lambda at, event: erased(event) if at in positions else event)


def _blocks_at(db: sqlite3.Connection, positions: Iterable[int]) -> list[int]:
    sql = "SELECT DISTINCT (SELECT min(last) FROM blocks WHERE last >= value) FROM json_each(?)"
    return column(db, sql, as_list(positions))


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
