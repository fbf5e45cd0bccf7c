"""Decides, for transcripts that share records, which is the copy and where its own events begin.

The decision depends on what the two hold, never on which was read first.
"""

import sqlite3

from forge.events.log import ids
from forge.events.log.database import column, scalar
from forge.events.log.read import event_at
from forge.events.model import ABOUT_SESSION, Event

SCHEMA = """CREATE TABLE fold_copies (
    stream INTEGER, other INTEGER, copied_until INTEGER, diverged INTEGER, PRIMARY KEY (stream, other)
) WITHOUT ROWID"""
_ACTIVITY = f"id NOT GLOB '{ABOUT_SESSION}*'"


def reconsider(db: sqlite3.Connection, stream: int, added: list[Event]) -> None:
    """Compare the stream with each related one again, where the added events could change the outcome."""
    related = db.execute(
        # Forks of one original that is in the log share only what each shares with it, so they need no comparing.
        """WITH original AS (
               SELECT id FROM streams AS ours JOIN sessions ON id = ours.copy_of
               JOIN streams AS theirs ON theirs.session = sessions.key
               WHERE ours.key = ?1 AND theirs.current AND theirs.part IS NOT NULL)
           SELECT other, diverged FROM kin JOIN streams ON streams.key = other
           LEFT JOIN fold_copies USING (stream, other)
           WHERE stream = ?1 AND current AND coalesce(copy_of, '') NOT IN original""",
        (stream,),
    ).fetchall()
    if not related:
        return
    declares = any(event.data.get("forkOf") for event in added if event.type == "session/start")
    names = [event.id for event in added if not event.id.startswith(ABOUT_SESSION)]
    for other, diverged in related:
        if declares or diverged is None or (names and (not diverged or ids.held(db, [other], names))):
            _compare(db, stream, other)


def copied_until(db: sqlite3.Connection, session: int) -> dict[int, int]:
    """For each of the session's streams that starts with a copy, the position of the last copied event."""
    rows = db.execute(
        """SELECT stream, max(copied_until) FROM streams AS ours JOIN fold_copies ON stream = ours.key
           JOIN streams AS theirs ON theirs.key = other
           WHERE ours.session = ? AND ours.current AND theirs.current AND copied_until GROUP BY stream""",
        (session,),
    )
    return dict(rows.fetchall())


def originals(db: sqlite3.Connection, session: int) -> list[int]:
    """The streams that any reading of the session copied from."""
    sql = "SELECT other FROM streams JOIN fold_copies ON stream = key WHERE session = ? AND copied_until"
    return column(db, sql, session)


def related_sessions(db: sqlite3.Connection, session: int) -> list[int]:
    sql = """SELECT DISTINCT theirs.session FROM streams AS ours JOIN kin ON stream = ours.key
             JOIN streams AS theirs ON theirs.key = other WHERE ours.session = ?"""
    return column(db, sql, session)


def shared_subagents(db: sqlite3.Connection, keys: list[int] | None = None) -> dict[int, str]:
    """A fork relays its original's subagents too. For each such subagent, the parent that it belongs to."""
    parents: dict[int, dict[int, str]] = {}
    among = "1" if keys is None else f"session IN ({', '.join(map(str, keys))})"
    for subagent, key, name in db.execute(
        f"""SELECT session, key, id FROM subagents JOIN sessions ON id = parent
           WHERE session IN (SELECT session FROM subagents WHERE {among} GROUP BY session HAVING count(*) > 1)
           ORDER BY id"""
    ).fetchall():
        parents.setdefault(subagent, {})[key] = name
    copied = "SELECT count(*) FROM streams JOIN fold_copies ON stream = key WHERE session = ? AND copied_until"
    return {subagent: names[min(names, key=lambda key: scalar(db, copied, key))] for subagent, names in parents.items()}


def _compare(db: sqlite3.Connection, one: int, two: int) -> None:
    sides = [_Side(db, one, two), _Side(db, two, one)]
    first, second = sides
    if (first.copy_of == second.session) != (second.copy_of == first.session):
        copy = first if first.copy_of == second.session else second
    else:
        copy = max(sides, key=_Side.lateness)
    for side in sides:
        row = (side.stream, side.other, side.last_shared if side is copy else 0, side.first_own is not None)
        db.execute("INSERT OR REPLACE INTO fold_copies VALUES (?, ?, ?, ?)", row)


class _Side:
    def __init__(self, db: sqlite3.Connection, stream: int, other: int) -> None:
        self._db, self.stream, self.other = db, stream, other
        sql = "SELECT id, copy_of FROM streams JOIN sessions ON sessions.key = session WHERE streams.key = ?"
        self.session, self.copy_of = db.execute(sql, (stream,)).fetchone()
        self.first, self.first_shared, self.last_shared = db.execute(
            f"""SELECT min(position), coalesce(min(position) FILTER (WHERE shared), 0),
                       coalesce(max(position) FILTER (WHERE shared), 0)
                FROM (SELECT position, EXISTS (SELECT 1 FROM ids WHERE stream = ? AND id = ours.id) AS shared
                      FROM ids AS ours WHERE stream = ? AND {_ACTIVITY})""",
            (other, stream),
        ).fetchone()
        sql = f"SELECT min(position) FROM ids WHERE stream = ? AND position > ? AND {_ACTIVITY}"
        self.first_own = scalar(db, sql, stream, self.last_shared)

    def lateness(self) -> tuple[bool, bool, int, str]:
        """The original is not declared a copy, has history before the shared part, and went its own way first."""
        parted = event_at(self._db, self.first_own).time if self.first_own else -1
        return self.copy_of is not None, self.first == self.first_shared, parted, self.session
