"""Where a session enters an excluded folder. From there on it is not stored, since the agent keeps what it saw.

A call that only names a path there is stored without its arguments and its output, and the session goes on.
So are the reports that a session gets once one of its subagents has been there.
"""

import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from forge.config.exclusion import covers, enclosing
from forge.config.git import repository_at
from forge.daemon.store.mentions import Mentions, resolved
from forge.events.hosts.calls import brings_a_report, call_of, stop_of, texts
from forge.events.hosts.tools import Call, Edit, Shell
from forge.events.log import excluded
from forge.events.log.database import column, get_meta
from forge.events.log.read import block
from forge.events.model import Batch, Data, Event
from forge.events.projects import normalise_remote, remote_in
from forge.projections.calls.shell import clauses_of

_MAY_MOVE = re.compile(r"\b(?:cd|pushd)\s")
# How a search prints a match, or a line near one.
_FOUND_LINE = re.compile(r"^([^:\n]*/[^:\n]*?)(?::|-\d+-).*\n?", re.M)
_TYPED = "\0typed"  # stands for the id of a command that a person ran with `!`, whose output comes as context
_REPORTS = "\0reports"  # and this for all that subagents tell a session
_PARENTS = "SELECT parent FROM sessions JOIN subagents ON session = key WHERE id = ?"
_ANYWHERE = ("/",)
_NOT_TEXT = ("call", "name", "turnId", "error", "exitCode", "stopped", "running")

_LATEST_BLOCKS = """SELECT last FROM sessions JOIN streams ON session = sessions.key JOIN blocks ON stream = streams.key
                    WHERE id = ? AND current ORDER BY last DESC LIMIT 32"""


class Excluding:
    """Serves one transaction, so that what it remembers of the disk is fresh."""

    def __init__(self, db: sqlite3.Connection, entries: tuple[str, ...]) -> None:
        self._db, self._entries = db, entries
        self._excluded_around = lru_cache(4096)(self._look_around)
        self._mentions = Mentions(entries)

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
        self._tell_parents(batch, folders)
        return entered

    def _blank_naming(self, batch: Batch, until: int | None, cwd: str | None) -> tuple[int, set[str]] | None:
        """Returns where such a call goes to the background. Any later call may show its output, so that is entering."""
        calls: dict[str, set[str]] = {}
        for index, event in enumerate(batch.events[:until]):
            data = event.data
            if event.type == "session/start":
                cwd = folder_after([event], cwd)
                continue
            folders = {each for path in _named(self._mentions, event, cwd) for each in self._excluded_around(path)}
            if event.type in ("tool/call", "user/message"):
                calls[call := data["call"] if event.type == "tool/call" else _TYPED] = folders
                excluded.note_call(self._db, batch.session, call, folders, self._entries)
                self._tell_parents(batch, folders)
                if call != _TYPED and brings_a_report(data):
                    excluded.note_call(self._db, batch.session, call + _REPORTS, {*_ANYWHERE}, _ANYWHERE)
                if folders and call != _TYPED:
                    event.data = _without_text(data) | {"input": {}}
            elif event.type in ("tool/result", "context/message"):
                if (call := data["call"] if event.type == "tool/result" else _TYPED) not in calls:
                    calls[call] = excluded.reasons_of_call(self._db, batch.session, call, self._entries)
                    calls[call] = calls[call] or self._of_stored_call(batch.session, call, cwd)
                is_report = self._is_tainted_report(batch.session, event)
                if event.type == "context/message":
                    event.data = {"text": "", "excluded": True} if folders or calls[call] or is_report else data
                elif calls[call] and stop_of(data) == "running":
                    return index, calls[call]
                elif calls[call] or is_report:
                    event.data = _without_text(data) | {"output": ""}
                elif (output := self._without_found(data["output"], cwd)) != data["output"]:
                    event.data = data | {"output": output}
            if event.data is not data:
                batch.packed = None
        return None

    def _of_stored_call(self, session: str, call: str, cwd: str | None) -> set[str]:
        """The excluded folders that it reaches. They may have been listed while it was running."""
        for last in column(self._db, _LATEST_BLOCKS, session) if call != _TYPED else ():
            for event in reversed(block(self._db, last)):
                if event.type == "tool/call" and event.data["call"] == call:
                    paths = [*_named(self._mentions, event, cwd), *_places(call_of(event.data), cwd)]
                    return {each for path in paths for each in self._excluded_around(path)}
        return set()

    def _is_tainted_report(self, session: str, event: Event) -> bool:
        """A fork has no subagents and need not name its original, so its copy is known by the event itself."""
        db, data = self._db, event.data
        is_result = event.type == "tool/result"
        if is_result and not excluded.reasons_of_call(db, session, data["call"] + _REPORTS, _ANYWHERE):
            return False
        copy = f"{_REPORTS}\0{event.id}\0{data['output' if is_result else 'text'][:200]}"
        entries = excluded.reasons(db, [f"{session}\0{_REPORTS}", copy], self._entries, [])
        excluded.remember(db, copy, entries)
        return bool(entries)

    def _tell_parents(self, batch: Batch, folders: set[str]) -> None:
        if folders:
            parents = [event.data.get("parent") for event in batch.events if event.type == "session/start"]
            stored = column(self._db, _PARENTS, batch.session)
            keep_reports_out(self._db, [*filter(None, parents), *stored], folders)

    def _without_found(self, output: str, cwd: str | None) -> str:
        """Less what a search from a folder above found in an excluded one."""

        def kept(line: re.Match[str]) -> str:
            paths = self._mentions.in_output(line[1], cwd) if self._mentions.has_a_name(line[1]) else ()
            return "" if any(self._excluded_around(os.path.dirname(path)) for path in paths) else line[0]

        return _FOUND_LINE.sub(kept, output) if self._mentions.has_a_name(output) else output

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


def keep_reports_out(db: sqlite3.Connection, parents: list[str], folders: set[str]) -> None:
    """Hosts do not always say which subagent a report is from, so this holds for all of theirs, and further up."""
    for session in (line := list(dict.fromkeys(parents))):
        excluded.remember(db, f"{session}\0{_REPORTS}", folders)
        line += [each for each in column(db, _PARENTS, session) if each not in line]


def touched(entries: tuple[str, ...], events: list[Event], cwd: str | None) -> set[str]:
    """The excluded places that the events are in or name, with the folders above them."""
    if not entries:
        return set()
    paths, mentions = {path for _, path in _visits(events, cwd)}, Mentions(entries)
    for event in events:
        paths.update(_named(mentions, event, cwd := folder_after([event], cwd)))
    return {folder for folders in map(enclosing, paths) if covers(entries, folders) for folder in folders}


def folder_after(events: list[Event], cwd: str | None) -> str | None:
    for start in (event.data for event in events if event.type == "session/start"):
        cwd = resolved(start.get("movedTo") or start.get("cwd"), cwd) or cwd
    return cwd


def has_entered(db: sqlite3.Connection, session: int, cwd: str | None, entries: tuple[str, ...]) -> bool:
    """Whether what is stored of a session was in a folder that has been excluded since."""
    if not entries:
        return False
    known = _looked_at(get_meta(db, "origin"), entries)
    after, cwd, entered = known.get(session, (0, cwd, False))
    sql = "SELECT last FROM streams JOIN blocks ON stream = key WHERE session = ? AND last > ? ORDER BY last"
    for last in () if entered else column(db, sql, session, after):
        events = block(db, last)
        entered, cwd = bool(touched(entries, events, cwd)), folder_after(events, cwd)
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
                if folder := resolved(event.data.get(key), cwd):
                    yield index, (cwd := folder)
        elif event.type == "tool/call":
            yield from ((index, path) for path in _places(call_of(event.data), cwd))


def _places(call: Call, cwd: str | None) -> Iterator[str]:
    if folder := resolved(call.folder, cwd):
        yield (cwd := folder)
    yield from filter(None, (resolved(path, cwd) for path in call.paths))
    if isinstance(call, Shell) and _MAY_MOVE.search(call.command):
        for clause in clauses_of(call.command):
            moves = clause.program in ("cd", "pushd") and clause.arguments
            if moves and (folder := resolved(clause.arguments[-1], cwd)):
                yield (cwd := folder)


def _named(mentions: Mentions, event: Event, cwd: str | None) -> Iterable[str]:
    """The paths in a call, or in a command that a person ran, which is a prompt or the first line of its output."""
    data = event.data
    if (event.type, str(data.get("text"))[:1]) in (("user/message", "!"), ("context/message", "$")):
        command = data["text"][1:] if event.type == "user/message" else data["text"][1:].partition("\n")[0]
        call: Call = Shell(command)
    elif event.type != "tool/call" or isinstance(call := call_of(data), Edit):
        return ()
    given = [] if isinstance(call, Shell) else texts(data)
    text = call.command if isinstance(call, Shell) else "\n".join(given)
    return mentions.in_command(text, {cwd, *_places(call, cwd)}, given)


def _without_text(data: Data) -> Data:
    return {key: data[key] for key in _NOT_TEXT if key in data} | {"excluded": True}
