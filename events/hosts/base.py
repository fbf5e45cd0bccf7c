"""What the translators share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import PurePath
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import msgspec

from forge.events.model import (
    ABOUT_SESSION,
    REWIND,
    TITLE,
    Batch,
    Count,
    Data,
    Event,
    Name,
    Reading,
    Stretch,
    digest,
    within,
)
from forge.events.recent import remember
from forge.events.types import validate

Tokens = Count | None


class Place(NamedTuple):
    """What a transcript's location says about it, and how it is to be read."""

    path: PurePath
    cwd: str | None = None
    attempt: int = 0
    pauses: tuple[Stretch, ...] = ()


class SideFile(NamedTuple):
    """A file that the host keeps beside a transcript. The reader loads it, if it is really in that folder."""

    folder: PurePath  # comes from the transcript's own path, never from what a record says
    name: str
    use: Callable[[str], None]
    query: tuple[tuple[str, ...], str] | None = None  # for a database: its tables, and SQL whose rows come as JSON


class Tables(NamedTuple):
    """How to read a host that keeps its sessions in SQLite.

    `sessions` gives each one's id, and two whole numbers of which one changes when it does. It runs at each change of
    the file, so it must be quick. `rows` gives, for `:session`, each record's place and its JSON text, by place, from
    `:since` on. A place is a counter or a time, and a row that changes must come again at the latest place or after.
    """

    names: tuple[str, ...]  # No other table can be read.
    sessions: str
    rows: str


class Spent(msgspec.Struct, rename="camel", omit_defaults=True):
    """The data of a `step/end`."""

    input_tokens: int
    output_tokens: int
    model: str | None = None
    cache_read_tokens: Tokens = None
    cache_write_tokens: Tokens = None
    cache_write_1h_tokens: Tokens = msgspec.field(name="cacheWrite1hTokens", default=None)
    context_tokens: Tokens = None
    shares: "list[Spent] | None" = None
    service_tier: str | None = None


class State(msgspec.Struct, omit_defaults=True):
    """All that a translator remembers between lines. It is saved with the cursor, so it must stay small."""

    session: str = ""
    reading: Reading = Reading()
    time: int = 0
    folder: str = ""
    has_lost: bool = False  # The host has deleted records that the log holds, and that a new reading would lack.
    titles: dict[str, int] = {}  # how often each title was given, by its digest
    last_titles: dict[str, str] = {}  # the digest of the latest one from each giver


StateT = TypeVar("StateT", bound=State)


class Translator(ABC, Generic[StateT]):
    """Turns lines into events. The events depend on the lines alone, never on how they were split between reads."""

    host: ClassVar[str]
    tables: ClassVar[Tables | None] = None
    state_type: type[StateT]

    def __init__(self, place: Place, saved: bytes | None = None) -> None:
        self.place = place
        self.state = msgspec.msgpack.decode(saved, type=self.state_type) if saved else self.state_type()
        self.unknown: dict[str, int] = {}
        self._batches: dict[str, Batch] = {}
        self._events: list[Event] = []
        self._side_files: list[SideFile] = []
        if self.state.session:
            self.write_to(self.state.session, self.state.reading)

    @staticmethod
    @abstractmethod
    def recognises(record: Data) -> bool:
        """Whether a record shows that a file is in this format."""

    @staticmethod
    def is_transcript(path: PurePath) -> bool:
        """Whether a JSON Lines file or a document in this host's folder is a transcript."""
        return True

    @staticmethod
    def is_document(path: PurePath) -> bool:
        """Whether the file is one JSON value that is written again whole. It is then fed as one line each time."""
        return False

    @staticmethod
    def folder_of(path: PurePath, text_of: Callable[[PurePath], str], known: Iterable[str]) -> str | None:
        """The session's folder, where the transcript does not name it. A file that cannot be read has no text."""
        return None

    def start_over(self, earlier: StateT) -> None:
        """The host has rewritten the transcript, which now comes from its start. The log knows repeats by their ids."""

    @abstractmethod
    def feed(self, line: bytes) -> None:
        """Translate one line. A line that raises has changed nothing, or only added events."""

    def can_resume(self) -> bool:
        """Whether `state` holds all that the lines so far have said."""
        return bool(self.state.session)

    @property
    def is_paused(self) -> bool:
        """Events are blanked by their time, so such a record's text must not wait in `state` for a later one."""
        return within(self.state.time, self.place.pauses)

    def side_files(self) -> list[SideFile]:
        """The files that complete the events which `take` will give."""
        wanted, self._side_files = self._side_files, []
        return wanted

    def take(self) -> list[Batch]:
        """The events since the last call."""
        batches = [batch for batch in self._batches.values() if batch.events]
        self._batches = {}
        if self.state.session:
            self.write_to(self.state.session, self.state.reading)
        return batches

    def begin(self, session: str, part: str = "", rank: int = 0, **start: Any) -> None:
        reading = Reading(part, rank, self.place.attempt)
        self.write_to(session, reading)
        self.state.session, self.state.reading, self.state.folder = session, reading, start.get("cwd") or ""
        self.describe(host=self.host, **start)

    def write_to(self, session: str, reading: Reading) -> None:
        if session not in self._batches:
            self._batches[session] = Batch(msgspec.convert(session, Name), [], reading)
        self._events = self._batches[session].events

    def emit(self, event_id: str, kind: str, data: Data, supersedes: str | None = None) -> None:
        validate(kind, data)  # What is stored must be fit to fold, and to import again from an export.
        self._events.append(Event(event_id, kind, self.state.time, data, supersedes))

    def describe(self, **facts: Any) -> None:
        """Say something about the session. The same facts give the same id, so repeats are stored once."""
        if known := {name: value for name, value in facts.items() if value}:
            self.emit(ABOUT_SESSION + digest(repr(known)), "session/start", known)

    def enter(self, folder: str | None) -> None:
        """Say that the session now works in another folder. It comes before the events made there."""
        if folder and folder != self.state.folder:
            self.state.folder = folder
            # The time is in the id, or a return to a folder would be taken for a repeat.
            self.emit(ABOUT_SESSION + digest(f"{folder} {self.state.time}"), "session/start", {"movedTo": folder})

    def entitle(self, title: str | None, by: str = "host") -> None:
        """A title that is only repeated is stored once, and one that returns after another is stored again."""
        state = self.state
        if title and state.last_titles.get(by) != (name := digest(by + title)):
            times = state.titles.get(name, 0)
            self.emit(TITLE + name + (f":{times}" if times else ""), "session/title", {"title": title, "by": by})
            state.last_titles[by] = name
            remember(state.titles, name, times + 1)

    def rewind(self, event_id: str, **start: str | int) -> None:
        self.emit(f"{event_id}:rewound", REWIND, start)

    def call(self, event_id: str, call: str, name: str, arguments: Any, **more: Any) -> None:
        self.emit(event_id, "tool/call", {"call": call, "name": name, "input": tool_input(arguments), **more})

    def result(self, event_id: str, call: str, output: str, error: Any, exit_code: int | None, **more: Any) -> None:
        data: Data = {"call": call, "output": output} | {name: value for name, value in more.items() if value}
        if error or exit_code:
            data["error"] = True
        if exit_code is not None:
            data["exitCode"] = exit_code
        self.emit(event_id, "tool/result", data)

    def output_is_in(self, folder: PurePath, name: str) -> None:
        """The result that was just emitted has only a preview of its output."""
        data = self._events[-1].data
        shown = len(data["output"])
        self._side_files.append(SideFile(folder, name, lambda text: data.update(output=text, shownChars=shown)))

    def step(self, event_id: str, spent: Spent, supersedes: str | None = None) -> None:
        self.emit(event_id, "step/end", msgspec.to_builtins(spent), supersedes)

    def set_time(self, timestamp: str | None) -> None:
        """A record without a usable time takes that of the record before it."""
        if timestamp:
            try:
                moment = datetime.fromisoformat(timestamp)
                moment = moment if moment.tzinfo else datetime.fromisoformat(timestamp + "Z")
            except ValueError:
                return
            if 1970 < moment.year < 9999:
                self.state.time = round(moment.timestamp() * 1000)

    def count_unknown(self, kind: str) -> None:
        self.unknown[kind] = self.unknown.get(kind, 0) + 1


def tool_input(arguments: Any) -> Data:
    """A call's arguments as an object, with `command` for a shell call and `path` for a file call."""
    if isinstance(arguments, str):
        try:
            arguments = msgspec.json.decode(arguments, type=Data)
        except (msgspec.DecodeError, RecursionError):
            return {"text": arguments}
    if not isinstance(arguments, dict):
        return {} if arguments is None else {"value": arguments}
    for theirs, ours in (
        ("file_path", "path"),
        ("cmd", "command"),
        ("notebook_path", "path"),
        ("absolute_path", "path"),
    ):
        if theirs in arguments and ours not in arguments:
            arguments[ours] = arguments.pop(theirs)
    return arguments


def todo_list(items: Any, text_key: str) -> Data:
    """The data of a `todo/write`, from a list that a model wrote and so may be of any shape."""
    usable = [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
    todos = [{"content": str(item.get(text_key, "")), "status": str(item.get("status", "pending"))} for item in usable]
    return {"todos": todos}
