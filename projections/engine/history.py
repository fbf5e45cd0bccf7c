"""A session's events as folds see them: the newest readings, in order, corrected, with copies set apart."""

import heapq
import sqlite3
from bisect import bisect
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from forge.events.log.blocks import unpack
from forge.events.log.database import column, scalar
from forge.events.log.read import positioned
from forge.events.log.streams import current_readings
from forge.events.model import ABOUT_SESSION, FILE_START, REWIND, STRAY, Event
from forge.projections.engine import forks
from forge.projections.engine.revisions import Corrections, rewound

TEAM_START = f"{ABOUT_SESSION}team"


class Run(NamedTuple):
    events: list[Event]
    copied: bool = False


class _Block(NamedTuple):
    last: int
    first: int
    stream: int
    time: int
    corrects: bool
    part: str | None  # None for events that were sent


def latest_events(db: sqlite3.Connection, session: int, count: int) -> list[Event]:
    """The last events that stand, copies included. The cost is bounded unless a rewind is among them."""
    sent = column(db, "SELECT key FROM streams WHERE session = ? AND part IS NULL", session)
    sql = "SELECT last, body FROM blocks WHERE stream = ? ORDER BY last DESC"

    def newest_first(streams: list[int]) -> Iterator[tuple[int, bytes]]:
        return (row for stream in reversed(streams) for row in db.execute(sql, (stream,)))

    found: list[list[Event]] = []
    left = count
    for _, body in heapq.merge(newest_first(current_readings(db, session)), newest_first(sent), reverse=True):
        found.append(unpack(body))
        if (left := left - len(found[-1])) <= 0:
            break
    latest = [event for events in reversed(found) for event in events][-count:]
    if any(event.type == REWIND for event in latest):
        return list(deque((event for run in History(db, session) for event in run.events if not event.rewound), count))
    return latest


class History:
    """Iterates one block at a time, so that a session of any size fits in memory."""

    def __init__(self, db: sqlite3.Connection, session: int, after: int = 0) -> None:
        """`after` leaves out the start, for a reader that knows that the rest only extends it."""
        self._db, self._session, self._after = db, session, after
        self.readings = current_readings(db, session)
        self.copied_until = forks.copied_until(db, session)
        # True after iterating if the next transcript line might belong before events that were already yielded.
        self.unsettled = False

    def __iter__(self) -> Iterator[Run]:
        in_order, waiting = self._ordered()
        sql = "SELECT team FROM sessions WHERE key = ? AND NOT forgotten"
        if not self._after and (team := scalar(self._db, sql, self._session)):
            # The project comes from the stream that brought the session, whatever its events say or leave out.
            yield Run([Event(TEAM_START, "session/start", 0, {"team": team})])
        blocks = sorted([*in_order, *(each for _, each in waiting)])
        titles = (event.id.startswith(ABOUT_SESSION) for each in blocks for event in positioned(self._db, each.last))
        if not in_order and all(titles):
            return  # Another session's file gave this one a title, and nothing else is known of it.
        revisions = [
            event
            for each in blocks
            if each.corrects
            for event in positioned(self._db, each.last)
            if event.supersedes or event.type == REWIND
        ]
        undone: set[int] = set()
        if any(event.type == REWIND for event in revisions):
            undone = rewound(event for run in self._corrected(in_order, waiting, revisions) for event in run.events)
        for run in self._corrected(in_order, waiting, revisions):
            for event in run.events if undone else ():
                event.rewound = event.position in undone
            yield run

    def _corrected(
        self, in_order: list[_Block], waiting: list[tuple[int, _Block]], revisions: list[Event]
    ) -> Iterator[Run]:
        corrections = Corrections()
        corrections.note(revisions)
        for run in self._runs(in_order, deque(waiting)):
            if events := corrections.apply(run.events):
                yield Run(events, run.copied)

    def _ordered(self) -> tuple[list[_Block], list[tuple[int, _Block]]]:
        """The blocks in order; and strays and those sent before the newest reading, each with the time it follows.

        A new reading is logged after the marks and decisions that were made during the old one. They go back to
        where the transcript stood when they arrived.
        """
        rows = self._db.execute(
            """SELECT last, first, stream, time, corrects, part FROM streams
               JOIN blocks ON stream = streams.key WHERE session = ? AND last > ? ORDER BY last""",
            (self._session, self._after),
        )
        blocks = [_Block(*row) for row in rows]
        place = {stream: index for index, stream in enumerate(self.readings)}
        starts = {each.stream: each.first for each in reversed(blocks) if each.stream in place}
        began = 0 if self._after else max(starts.values(), default=0)
        in_order: list[_Block] = []
        waiting: list[tuple[int, _Block]] = []
        strays: list[tuple[int, _Block]] = []
        read_until = None
        for each in blocks:
            if each.part is None and each.last < began:
                waiting.append((each.time if read_until is None else read_until, each))
            elif each.part is None:
                in_order.append(each)
            elif each.part.startswith(STRAY) and each.part[1:].isdecimal():
                strays += [(int(each.part[1:]), each)] if each.stream in place else []
            else:
                read_until = each.time
                in_order += [each] if each.stream in place else []
        files = self._file_starts()
        self.unsettled = bool(strays) or len(files) > 1
        in_order.sort(key=lambda each: (place.get(each.stream, len(place) - 1), bisect(files[1:], each.time)))
        return in_order, sorted(waiting + strays) if strays else waiting

    def _file_starts(self) -> list[int]:
        sql = f"""SELECT CAST(substr(id, {len(FILE_START) + 1}) AS INTEGER) FROM streams CROSS JOIN ids ON stream = key
                  WHERE session = ? AND current AND id GLOB '{FILE_START}*' ORDER BY 1"""
        return column(self._db, sql, self._session)

    def _runs(self, in_order: list[_Block], waiting: deque[tuple[int, _Block]]) -> Iterator[Run]:
        for each in in_order:
            events = positioned(self._db, each.last)
            if (copied := self.copied_until.get(each.stream, 0) - each.first + 1) > 0:
                yield Run([event for event in events[:copied] if event.id.startswith(ABOUT_SESSION)])
                yield Run([event for event in events[:copied] if not event.id.startswith(ABOUT_SESSION)], copied=True)
                events = events[copied:]
            while waiting:
                later = next((index for index, event in enumerate(events) if event.time > waiting[0][0]), None)
                if later is None:
                    break
                yield Run(events[:later] + positioned(self._db, waiting.popleft()[1].last))
                events = events[later:]
            yield Run(events)
        self.unsettled |= bool(waiting)
        for _, each in waiting:
            yield Run(positioned(self._db, each.last))


def generation_of(db: sqlite3.Connection, session: int) -> int:
    """A number that changes with the session's history, unless that is only extended."""
    return scalar(db, "SELECT generation FROM fold_checkpoints WHERE session = ?", session) or 0
