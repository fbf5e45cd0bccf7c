"""Where a session enters an excluded folder. From there on it is not stored, since the agent keeps what it saw.

A call that only names a path there is stored without its arguments and its output, and the session goes on.
"""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

from forge.config.exclusion import covers, enclosing, folded
from forge.config.git import repository_at
from forge.events.hosts.calls import call_of, stop_of, texts
from forge.events.hosts.tools import Call, Delegation, Edit, Shell
from forge.events.log import excluded
from forge.events.log.database import column, get_meta
from forge.events.log.read import block
from forge.events.model import Batch, Data, Event
from forge.events.projects import normalise_remote, remote_in
from forge.projections.calls.shell import clauses_of

_MAY_MOVE = re.compile(r"\b(?:cd|pushd)\s")
_LONGEST_PATH = 4096
_SHELL_WORD = re.compile(r"""(?:[^\s'"\\;|&<>()`=]|\\.|'[^'\n]*'|"[^"\n]*")++""")
_QUOTING = re.compile(r"""['"]|\\(.)""")
_INNER_WORD = re.compile(r"""'([^'"\n]+)'|"([^'"\n]+)"|((?:\$\{HOME\})?[^\s'"\\;|&<>()`=:,@*?\[\]{}]+)""")
_WILDCARD = re.compile(r"[*?\[]")
# How a search prints a match, or a line near one.
_FOUND_LINE = re.compile(r"^([^:\n]*/[^:\n]*?)(?::|-\d+-).*\n?", re.M)
_NOT_TEXT = ("call", "name", "turnId", "error", "exitCode", "stopped", "running")


class Excluding:
    """Serves one transaction, so that what it remembers of the disk is fresh."""

    def __init__(self, db: sqlite3.Connection, entries: tuple[str, ...]) -> None:
        self._db, self._entries = db, entries
        self._excluded_around = lru_cache(self._look_around)

    def entered_at(self, batch: Batch, cwd: str | None, latest: str | None) -> int | None:
        """The index of the first event that must stay out. Those before it are blanked in place where they must be.

        `cwd` is where the log says that the session began.
        """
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
        entered = index if folders else None
        if entered != 0 and (running := self._blank_naming(batch, entered, latest or cwd)):
            entered, folders = running
        excluded.remember(self._db, batch.session, folders)
        return entered

    def _blank_naming(self, batch: Batch, until: int | None, cwd: str | None) -> tuple[int, set[str]] | None:
        """Returns where such a call goes to the background. Any later call may show its output, so that is entering."""
        calls: dict[str, set[str]] = {}
        for index, event in enumerate(batch.events[:until]):
            data = event.data
            if event.type == "session/start":
                cwd = _resolved(data.get("movedTo") or data.get("cwd"), cwd) or cwd
            elif event.type == "tool/call":
                named = _named(self._entries, data, cwd)
                calls[data["call"]] = folders = {each for path in named for each in self._excluded_around(path)}
                excluded.note_call(self._db, batch.session, data["call"], folders, self._entries)
                if folders:
                    event.data, batch.packed = _without_text(data) | {"input": {}}, None
            elif event.type == "tool/result":
                if (call := data["call"]) not in calls:
                    calls[call] = excluded.reasons_of_call(self._db, batch.session, call, self._entries)
                if calls[call] and stop_of(data) == "running":
                    return index, calls[call]
                if calls[call]:
                    event.data, batch.packed = _without_text(data) | {"output": ""}, None
                elif (output := self._without_found(data["output"], cwd)) != data["output"]:
                    event.data, batch.packed = data | {"output": output}, None
        return None

    def _without_found(self, output: str, cwd: str | None) -> str:
        """Less what a search from a folder above found in an excluded one."""

        def kept(line: re.Match[str]) -> str:
            path = _resolved(line[1], cwd)
            return "" if path and self._excluded_around(os.path.dirname(path)) else line[0]

        return _FOUND_LINE.sub(kept, output) if _has_a_name(self._entries, output) else output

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
    """Whether any of the events is in an excluded folder, or names a path there."""
    if not entries:
        return False
    paths = {path for _, path in _visits(events, cwd)}
    for event in events:
        if event.type == "session/start":
            cwd = _resolved(event.data.get("movedTo") or event.data.get("cwd"), cwd) or cwd
        elif event.type == "tool/call":
            paths.update(_named(entries, event.data, cwd))
    return any(covers(entries, enclosing(path)) for path in paths)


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


def _named(entries: tuple[str, ...], data: Data, cwd: str | None) -> Iterator[str]:
    """The paths that the words of a call may mean, also inside a script, less most that cannot be excluded."""
    if isinstance(call := call_of(data), Edit | Delegation):
        return
    text = call.command if isinstance(call, Shell) else "\n".join(given := texts(data))
    outer = set(_SHELL_WORD.findall(text))
    words = {_QUOTING.sub(r"\1", word) for word in outer} | set(map("".join, _INNER_WORD.findall(text)))
    words.update(() if isinstance(call, Shell) else given)
    for folder in {cwd, *_places(call, cwd)}:
        for word in words:
            if not (path := _resolved(word, folder)):
                continue
            # One that lacks an entry's name can lead there only through a link or a worktree, which the disk has.
            if _has_a_name(entries, word) or os.path.exists(path):
                yield path
            if _WILDCARD.search(word) and (word in outer or "/" in word):
                yield from (entry for entry in entries if _may_expand_into(path, entry))


def _has_a_name(entries: tuple[str, ...], text: str) -> bool:
    text = folded(text)
    return any(folded(os.path.basename(entry)) in text for entry in entries)


def _may_expand_into(pattern: str, folder: str) -> bool:
    patterns, names = os.path.normpath(pattern).split("/"), folder.split("/")
    return len(patterns) >= len(names) and all(map(fnmatchcase, names, patterns))


def _without_text(data: Data) -> Data:
    return {key: data[key] for key in _NOT_TEXT if key in data} | {"excluded": True}


def _resolved(path: object, cwd: str | None) -> str | None:
    if not isinstance(path, str) or not 0 < len(path) <= _LONGEST_PATH:
        return None
    whole = os.path.join(cwd or "", re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: os.path.expanduser("~"), path))
    return whole if os.path.isabs(whole) else None
