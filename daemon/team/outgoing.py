"""The log is the outbox: this reads from it what a project's stream does not have yet."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec

from forge.config.settings import Settings
from forge.daemon.team import parcels
from forge.daemon.team.selection import Selection
from forge.events.log import team
from forge.events.log.database import get_meta, scalar
from forge.events.log.read import head, positioned
from forge.events.log.team import Share
from forge.events.model import DECISIONS, ERASED, TOMBSTONE, Data, Event, Logged, Reading, digest
from forge.events.types import OWN_TYPES

_PARCEL_BYTES, _ROUND_BYTES, _ROUND_SESSIONS = 512 * 1024, 2 * 1024 * 1024, 64
# A transcript's earlier readings are of no use to anyone.
_UNSENT = "FROM streams JOIN blocks ON stream = key WHERE session = ?1 AND current AND origin = ?2 AND last > ?3"


@dataclass
class Round:
    """What is sent before the cursors are saved again."""

    share: Share
    head: int
    left: list[int] = field(default_factory=list)  # sessions for the next round
    parcels: dict[str, list[bytes]] = field(default_factory=dict)  # by subject, each session's in order
    positions: dict[int, int] = field(default_factory=dict)
    revoked: list[int] = field(default_factory=list)  # sent, and since found to be of another project too


class Outbox:
    def __init__(self, db: sqlite3.Connection, share: Share, settings: Settings) -> None:
        self._db, self._share, self._origin = db, share, get_meta(db, "origin")
        self._selection = Selection(db, share, settings)

    def next_round(self, after: int, left: list[int]) -> Round:
        """`after` and `left` are from the round before."""
        found, size = Round(self._share, head(self._db)), 0
        for session in dict.fromkeys([*left, *self._selection.concerned(after)]):
            if size >= _ROUND_BYTES or len(found.positions) >= _ROUND_SESSIONS:
                found.left.append(session)
                continue
            name, sent = self._name(session), self._sent(session)
            if sent is None:
                continue
            if name != DECISIONS and not self._selection.travels(session):
                found.revoked += [session] if sent else []
                continue
            lines: list[bytes] = []
            for reading, event in self._unsent(session, sent):
                found.positions[session] = event.position
                if logged := self._travelling(name, reading, event):
                    lines.append(msgspec.json.encode(logged))
                    if (size := size + len(lines[-1])) >= _ROUND_BYTES:
                        break
            if lines:
                subject = parcels.subject(self._share.key, self._origin, name, parcels.EVENTS)
                found.parcels[subject] = list(map(parcels.pack, _grouped(lines)))
            if size >= _ROUND_BYTES:
                found.left.append(session)
        # A session that was cut short waits its turn, so that a long one does not hold up the others.
        found.left.sort(key=found.positions.__contains__)
        return found

    def census(self, unsent_only: bool) -> Counter[str]:
        """How much there is to send, and how much stays."""
        counts = Counter(dict.fromkeys(("sessions", "events", "ledgerChanges", "skills", "withheld"), 0))
        for session in self._selection.concerned(0):
            after = self._sent(session) if unsent_only else 0
            if after is None:
                continue
            if self._name(session) == DECISIONS:
                for _, event in self._unsent(session, 0):
                    if not self._selection.is_about_project(event):
                        continue
                    if self._selection.decision(event) is None:
                        counts["withheld"] += 1
                    elif event.position > after:
                        counts["skills" if event.type == "skill/version" else "ledgerChanges"] += 1
            elif not self._selection.travels(session):
                counts["withheld"] += 1
            else:
                sql = f"SELECT sum(last - max(first - 1, ?3)) {_UNSENT}"
                events = scalar(self._db, sql, session, self._origin, after) or 0
                counts.update(sessions=int(events > 0), events=events)
        return counts

    def _name(self, session: int) -> str:
        return str(scalar(self._db, "SELECT id FROM sessions WHERE key = ?", session))

    def _sent(self, session: int) -> int | None:
        """The position up to which it was sent; None if it is being withdrawn, or is forgotten."""
        sql = """SELECT iif(forgotten OR state != 'open', NULL, coalesce(position, 0)) FROM sessions
                 LEFT JOIN team_sent ON session = key AND team_sent.remote = ? WHERE key = ?"""
        position: int | None = scalar(self._db, sql, self._share.remote, session)
        return position

    def _unsent(self, session: int, after: int) -> Iterator[tuple[Reading | None, Event]]:
        sql = f"SELECT last, part, rank, attempt {_UNSENT} ORDER BY last"
        for last, part, rank, attempt in self._db.execute(sql, (session, self._origin, after)).fetchall():
            reading = None if part is None else Reading(part, rank, attempt)
            yield from ((reading, event) for event in positioned(self._db, last) if event.position > after)

    def _travelling(self, name: str, reading: Reading | None, event: Event) -> Logged | None:
        data: Data | None
        if name == DECISIONS and event.type == ERASED:
            data = {} if event.data.get("of") in (self._share.key, digest(self._share.folder)) else None
        elif name == DECISIONS:
            data = self._selection.decision(event) if self._selection.is_about_project(event) else None
        else:
            data = None if event.type in OWN_TYPES else event.data
        if data is None:
            return None
        fields = (event.id, event.type, event.time, data, event.supersedes, reading)
        return Logged(event.position, self._origin, event.position, name, *fields)


def tombstone(origin: str, withdrawal: team.Withdrawal, now: int) -> bytes:
    return parcels.pack([msgspec.json.encode(Logged(0, origin, 0, withdrawal.id, "forgotten", TOMBSTONE, now, {}))])


def _grouped(lines: list[bytes]) -> Iterator[list[bytes]]:
    group: list[bytes] = []
    size = 0
    for line in lines:
        if group and size + len(line) > _PARCEL_BYTES:
            yield group
            group, size = [], 0
        group.append(line)
        size += len(line)
    yield group
