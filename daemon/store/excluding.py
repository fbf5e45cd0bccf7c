"""Where a session enters an excluded folder. From there on it is not stored, since the agent keeps what it saw."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from forge.config.exclusion import covers, enclosing
from forge.config.git import repository_at
from forge.events.hosts.calls import call_of
from forge.events.hosts.tools import Call, Shell
from forge.events.log import excluded
from forge.events.log.database import column, get_meta
from forge.events.log.read import block
from forge.events.model import Batch, Data, Event
from forge.events.projects import normalise_remote, remote_in
from forge.projections.calls.shell import clauses_of

_MAY_MOVE = re.compile(r"\b(?:cd|pushd)\s")
_LONGEST_PATH = 4096


class Excluding:
    """Serves one transaction, so that what it remembers of the disk is fresh."""

    def __init__(self, db: sqlite3.Connection, entries: tuple[str, ...]) -> None:
        self._db, self._entries = db, entries
        self._excluded_around = lru_cache(self._look_around)

    def entered_at(self, batch: Batch, cwd: str | None, latest: str | None) -> int | None:
        """The index of the first event that must stay out. `cwd` is where the log says that the session began."""
        starts = [event.data for event in batch.events if event.type == "session/start"]
        start = next((each for each in starts if each.get("cwd")), {})
        cwd = cwd or start.get("cwd")
        ancestors = [each[key] for each in starts for key in ("parent", "forkOf") if each.get(key)]
        unplaced = ancestors if cwd else [batch.session, *ancestors]
        index, folders = 0, excluded.reasons(self._db, [batch.session, *ancestors], self._entries, unplaced)
        for folder in filter(None, (cwd, latest)):
            folders |= self._excluded_around(folder)
        if not folders:
            folders = self._around_removed(start)
        if not folders:
            found = ((at, self._excluded_around(path)) for at, path in _visits(batch.events, latest or cwd))
            index, folders = next((each for each in found if each[1]), (0, set()))
        excluded.remember(self._db, batch.session, folders)
        return index if folders else None

    def _look_around(self, path: str) -> set[str]:
        return folders if covers(self._entries, folders := enclosing(path)) else set()

    def _around_removed(self, start: Data) -> set[str]:
        """A worktree that is gone is known by its repository's list of them, or by the remote that its host noted."""
        if not start or os.path.exists(start["cwd"]):
            return set()
        remote, above = normalise_remote(start.get("remote") or ""), enclosing(start["cwd"])
        for entry in map(Path, self._entries):
            with suppress(OSError):
                for top in (entry, *entry.iterdir()):
                    if (git := repository_at(top)) and (remote == remote_in(git) or above & _worktrees(git)):
                        return enclosing(str(top))
        return set()


def touches(entries: tuple[str, ...], events: list[Event], cwd: str | None) -> bool:
    """Whether any of the events is in an excluded folder."""
    return bool(entries) and any(
        covers(entries, enclosing(path)) for path in {path for _, path in _visits(events, cwd)}
    )


def has_entered(db: sqlite3.Connection, session: int, cwd: str | None, entries: tuple[str, ...]) -> bool:
    """Whether what is stored of a session was in a folder that has been excluded since."""
    if not entries:
        return False
    known = _looked_at(get_meta(db, "origin"), entries)
    after, cwd, entered = known.get(session, (0, cwd, False))
    sql = "SELECT last FROM streams JOIN blocks ON stream = key WHERE session = ? AND last > ? ORDER BY last"
    for last in () if entered else column(db, sql, session, after):
        events = block(db, last)
        entered = touches(entries, events, cwd)
        for start in (event.data for event in events if event.type == "session/start"):
            cwd = _resolved(start.get("movedTo") or start.get("cwd"), cwd) or cwd
        known[session] = last, cwd, entered
        if entered:
            break
    return entered


@lru_cache(maxsize=1)
def _looked_at(origin: str, entries: tuple[str, ...]) -> dict[int, tuple[int, str | None, bool]]:
    """For each session: the last block that was read, the folder there, and the verdict."""
    return {}


def _worktrees(git: Path) -> set[str]:
    links = git.glob("worktrees/*/gitdir")
    return {os.path.normpath(link.parent / os.fsdecode(link.read_bytes()).strip() / "..") for link in links}


def _visits(events: list[Event], cwd: str | None) -> Iterator[tuple[int, str]]:
    """Each folder that an event works in, and each file that a call names as its own, with the event's index."""
    for index, event in enumerate(events):
        if event.type == "session/start":
            for key in ("cwd", "movedTo"):
                if folder := _resolved(event.data.get(key), cwd):
                    yield index, (cwd := folder)
        elif event.type == "tool/call":
            yield from ((index, path) for path in _places(call_of(event.data), cwd))


def _places(call: Call, cwd: str | None) -> Iterator[str]:
    if folder := _resolved(call.folder, cwd):
        yield (cwd := folder)
    yield from filter(None, (_resolved(path, cwd) for path in call.paths))
    if isinstance(call, Shell) and _MAY_MOVE.search(call.command):
        for clause in clauses_of(call.command):
            moves = clause.program in ("cd", "pushd") and clause.arguments
            if moves and (folder := _resolved(clause.arguments[-1], cwd)):
                yield (cwd := folder)


def _resolved(path: object, cwd: str | None) -> str | None:
    if not isinstance(path, str) or not 0 < len(path) <= _LONGEST_PATH:
        return None
    whole = os.path.join(cwd or "", re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: os.path.expanduser("~"), path))
    return whole if os.path.isabs(whole) else None
