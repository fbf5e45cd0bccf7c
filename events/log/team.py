"""What is shared with a team, and how far it has come. A cursor is saved with the events that it passed."""

import sqlite3
from typing import NamedTuple

from forge.events.log.database import as_list, scalar
from forge.events.model import digest


class Share(NamedTuple):
    remote: str
    folder: str
    servers: str  # their URLs, with spaces between
    active: bool = True
    stream: str | None = None  # when the server created it
    generation: int = 0  # grows whenever the stream turns out to have lost what it held
    received: int = 0  # the stream's sequence number, and that message's time
    received_at: int = 0
    acknowledged: int = 0  # the highest sequence number that the server gave a message from here

    @property
    def key(self) -> str:
        """Names the project on the server."""
        return digest(self.remote)

    def is_at(self, urls: list[str]) -> bool:
        return not set(urls).isdisjoint(self.servers.split())


class Withdrawal(NamedTuple):
    session: int
    id: str
    for_good: bool  # if not, what may still travel is sent again


class Incident(NamedTuple):
    kind: str
    times: int
    at: int
    detail: str


def shares(db: sqlite3.Connection) -> list[Share]:
    return [Share(*row) for row in db.execute("SELECT * FROM team_shares ORDER BY remote")]


def share(db: sqlite3.Connection, remote: str) -> Share:
    return Share(*db.execute("SELECT * FROM team_shares WHERE remote = ?", (remote,)).fetchone())


def start_sharing(db: sqlite3.Connection, remote: str, folder: str, servers: str) -> None:
    """After a break the stream is read from its start, which brings in what an older forge had to refuse."""
    db.execute(
        """INSERT INTO team_shares (remote, folder, servers, active) VALUES (?1, ?2, ?3, 1)
           ON CONFLICT DO UPDATE SET folder = ?2, servers = ?3, active = 1, received = iif(active, received, 0)""",
        (remote, folder, servers),
    )


def stop_sharing(db: sqlite3.Connection, remote: str) -> None:
    db.execute("UPDATE team_shares SET active = 0 WHERE remote = ?", (remote,))


def follow_servers(db: sqlite3.Connection, urls: list[str]) -> None:
    """Consent was given for one team. It survives a change of some servers, but not leaving or joining others."""
    for each in shares(db):
        if each.is_at(urls):
            db.execute("UPDATE team_shares SET servers = ? WHERE remote = ?", (" ".join(urls), each.remote))
        else:
            stop_sharing(db, each.remote)


def start_over(db: sqlite3.Connection, remote: str, stream: str) -> None:
    """Read all, and send all, tombstones included."""
    sql = """UPDATE team_shares SET stream = ?, generation = generation + 1, received = 0, acknowledged = 0
             WHERE remote = ?"""
    db.execute(sql, (stream, remote))
    sql = "UPDATE team_sent SET position = 0, state = iif(state = 'closed', 'closing', state) WHERE remote = ?"
    db.execute(sql, (remote,))
    db.execute("UPDATE team_incidents SET sequence = NULL WHERE remote = ?", (remote,))


def note_received(db: sqlite3.Connection, of: Share, sequence: int, at: int) -> None:
    sql = "UPDATE team_shares SET received = ?, received_at = ? WHERE remote = ? AND generation = ?"
    db.execute(sql, (sequence, at, of.remote, of.generation))


def note_sending(db: sqlite3.Connection, remote: str, sessions: list[int]) -> None:
    """Comes before a session's first message, so that a `forget` after a crash still knows to withdraw it."""
    db.execute(
        """INSERT INTO team_sent SELECT ?, key, -1, iif(forgotten, 'closing', 'open') FROM sessions
           WHERE key IN (SELECT value FROM json_each(?)) ON CONFLICT DO UPDATE SET position = -1 WHERE position = 0""",
        (remote, as_list(sessions)),
    )


def note_sent(db: sqlite3.Connection, of: Share, positions: dict[int, int], acknowledged: int) -> None:
    if share(db, of.remote).generation == of.generation:
        rows = [(position, of.remote, session) for session, position in positions.items()]
        db.executemany("UPDATE team_sent SET position = ? WHERE remote = ? AND session = ?", rows)
        sql = "UPDATE team_shares SET acknowledged = max(acknowledged, ?) WHERE remote = ?"
        db.execute(sql, (acknowledged, of.remote))


def mark(db: sqlite3.Connection, remote: str, session: int, state: str) -> None:
    sql = "UPDATE team_sent SET state = ? WHERE remote = ? AND session = ? AND state IN ('open', 'stale')"
    db.execute(sql, (state, remote, session))


def withdrawals(db: sqlite3.Connection, remote: str) -> list[Withdrawal]:
    sql = """SELECT session, id, state = 'closing' FROM team_sent JOIN sessions ON key = session
             WHERE team_sent.remote = ? AND state IN ('stale', 'closing') ORDER BY state, session"""
    return [Withdrawal(*row) for row in db.execute(sql, (remote,))]


def note_withdrawn(db: sqlite3.Connection, of: Share, withdrawal: Withdrawal) -> None:
    values = (of.remote, withdrawal.session)
    if not withdrawal.for_good:
        db.execute("UPDATE team_sent SET position = 0 WHERE remote = ? AND session = ?", values)
        mark(db, *values, "open")
    elif share(db, of.remote).generation == of.generation:
        db.execute("UPDATE team_sent SET state = 'closed' WHERE remote = ? AND session = ?", values)


def note_round(db: sqlite3.Connection, run: str, number: int) -> None:
    db.execute("INSERT OR REPLACE INTO team_runs VALUES (?, ?)", (run, number))


def rounds_of(db: sqlite3.Connection, run: str) -> int:
    return scalar(db, "SELECT rounds FROM team_runs WHERE run = ?", run) or 0


def note_incident(db: sqlite3.Connection, remote: str, kind: str, at: int, detail: str, sequence: int | None) -> None:
    """A message that is read again counts once."""
    sql = """INSERT INTO team_incidents VALUES (?1, ?2, 1, ?3, ?4, ?5) ON CONFLICT DO UPDATE
             SET count = count + 1, at = ?3, detail = ?4, sequence = ?5 WHERE coalesce(?5 > sequence, 1)"""
    db.execute(sql, (remote, kind, at, detail, sequence))


def incidents(db: sqlite3.Connection, remote: str) -> list[Incident]:
    sql = "SELECT kind, count, at, detail FROM team_incidents WHERE remote = ? ORDER BY kind"
    return [Incident(*row) for row in db.execute(sql, (remote,))]
