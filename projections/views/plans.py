"""Every version of every package. An event holds only the tasks that changed, and so does a version's row."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec

from forge.events.model import Event
from forge.events.recent import remember
from forge.projections.query import Context
from forge.projections.view import Rows, TurnEvent, View

COMMANDS = ("create", "update", "snapshot")  # the causes that mean someone works on the package
_MOST_TASKS = 10_000  # Slices could otherwise double the list with each event.
COPIED = ("plan", "project", "path", "title", "type", "state", "current")  # from an event to its row


class Entry(msgspec.Struct, frozen=True, gc=False):
    id: str
    text: str
    status: str
    note: str


Part = Entry | tuple[int, int]


class Work(msgspec.Struct, array_like=True):
    """Who worked on a package last. The numbers order the events of all packages."""

    sessions: dict[str, int] = {}
    command: int = 0
    touched_at: int = 0  # by a command or by hand
    unfinished: bool = False


class Version(msgspec.Struct):
    key: int | str  # the event's number; in the row that has the latest version with all its tasks, `plan`
    plan: str
    version: int
    at: int
    cause: str
    project: str
    path: str
    by: str | None
    title: str
    type: str
    state: str
    current: str | None
    archive_path: str | None
    work: bytes
    details: bytes
    tasks: bytes

    @property
    def is_there(self) -> bool:
        return self.cause not in ("archive", "remove")


class Details(NamedTuple):
    files: dict[str, str]
    dropped_rows: list[str]


class State(msgspec.Struct):
    count: int = 0


PARTS, ENTRIES = msgspec.msgpack.Decoder(list[Part]), msgspec.msgpack.Decoder(list[Entry])
WORK, DETAILS = msgspec.msgpack.Decoder(Work), msgspec.msgpack.Decoder(Details)
_CAUSES = {f"plan/{cause}": cause for cause in (*COMMANDS, "seen", "edit", "archive", "remove")}


def fold(state: State, rows: Rows[Version], events: list[TurnEvent]) -> None:
    for _turn, event in events:
        if event.type in _CAUSES:
            state.count += 1
            _add(rows, state.count, event)


def _add(rows: Rows[Version], number: int, event: Event) -> None:
    data, cause, encode = event.data, _CAUSES[event.type], msgspec.msgpack.encode
    before = rows.get(data["plan"])
    parts = msgspec.convert(data["tasks"], list[Part])
    tasks = joined(parts, ENTRIES.decode(before.tasks) if before else [])
    work = WORK.decode(before.work) if before else Work()
    work.unfinished = bool(tasks) and data["state"] != "completed"
    if cause in (*COMMANDS, "edit"):
        work.touched_at = event.time
    if cause in COMMANDS:
        work.command = number
        if session := data.get("session"):
            work.sessions.pop(session, None)
            remember(work.sessions, session, number, most=16)
    version = Version(
        number,
        version=before.version + 1 if before else 1,
        at=event.time,
        cause=cause,
        by=data.get("session"),
        archive_path=data.get("archivePath"),
        work=encode(work),
        details=encode(Details(data["files"], data.get("droppedRows", []))),
        tasks=encode(parts),
        **{key: data[key] for key in COPIED},
    )
    rows.add(version)
    rows.add(msgspec.structs.replace(version, key=version.plan, tasks=encode(tasks)))


def joined(parts: Iterable[Part], before: list[Entry]) -> list[Entry]:
    tasks: list[Entry] = []
    for part in parts:
        if len(tasks) >= _MOST_TASKS:
            break
        tasks += before[part[0] : part[1]] if isinstance(part, tuple) else [part]
    return tasks


def as_difference(tasks: Sequence[Entry], before: Sequence[Entry]) -> list[Part]:
    """The opposite of `joined`, in linear time."""
    places = {task: place for place, task in reversed(list(enumerate(before)))}
    parts: list[Part] = []
    for task in tasks:
        last = parts[-1] if parts else None
        if isinstance(last, tuple) and last[1] < len(before) and before[last[1]] == task:
            parts[-1] = (last[0], last[1] + 1)
        else:
            parts.append((places[task], places[task] + 1) if task in places else task)
    return parts


def latest(context: Context, clause: str = "", *values: object) -> list[Version]:
    """Text keys sort after numbers, so this reads none of the history."""
    return context.rows(VIEW, context.decisions(), f"AND key >= '' {clause}", *values)


def history(context: Context, plan: str, clause: str = "ORDER BY key", *values: object) -> list[Version]:
    return context.rows(VIEW, context.decisions(), f"AND key < '' AND plan = ? {clause}", plan, *values)


def as_of(context: Context, newest: Version, until: int | None) -> Version | None:
    if until is None or newest.at <= until:
        return newest
    return next(iter(history(context, newest.plan, "AND at <= ? ORDER BY key DESC LIMIT 1", until)), None)


def tasks_of(context: Context, version: Version) -> list[Entry]:
    if isinstance(version.key, str):
        return ENTRIES.decode(version.tasks)
    tasks: list[Entry] = []
    sql = f"SELECT tasks FROM {VIEW.table} WHERE session = ? AND key <= ? AND plan = ? ORDER BY key"
    for (parts,) in context.db.execute(sql, (context.decisions().key, version.key, version.plan)):
        tasks = joined(PARTS.decode(parts), tasks)
    return tasks


VIEW = View("plans", Version, State, fold, over="decisions")
