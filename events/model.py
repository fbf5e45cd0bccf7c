"""What the log holds."""

import hashlib
from binascii import b2a_base64
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import msgspec

Data = dict[str, Any]
Name = Annotated[str, msgspec.Meta(min_length=1, max_length=256)]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**40)]
Positive = Annotated[int, msgspec.Meta(ge=1, le=2**40)]
ExitCode = Annotated[int, msgspec.Meta(ge=-(2**40), le=2**40)]
Position = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
Millis = Annotated[int, msgspec.Meta(ge=0, lt=253_402_300_800_000)]
Stretch = tuple[int, int]  # of time: since and until

# A forgotten session's only event, and what stands in a fork in place of a forgotten record.
# The second also stands for a record made during a pause.
TOMBSTONE = "session/forgotten"
ERASED = "event/forgotten"
# Ids with this prefix describe a session; they are not activity that a fork could copy.
ABOUT_SESSION = "session:"
TITLE = "session:title:"
# With its start time, the id that announces a file. One reading may take in several, in any order.
FILE_START = "session:file:"
# With a time, the part for records that a host wrote into another session's file. They go where that time falls.
STRAY = "~"
REWIND = "turn/rewound"
# The session that holds what users and agents decided to keep. It outlives the sessions that the decisions are about.
DECISIONS = "forge:decisions"
# With a remote, the project of what a teammate sent. No folder has such a name, so it is none of the local projects.
TEAM_PROJECT = "team:"


class Event(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    id: str
    type: str
    time: int
    data: Data
    supersedes: str | None = None
    position: int = 0  # filled in when a session's history is read; never stored
    rewound: bool = False  # likewise: a later rewind has undone it


class Reading(msgspec.Struct, frozen=True):
    """One pass over one transcript of a session. Of each part, folds use the highest (rank, attempt).

    `part` orders the files of a session that spans several. `rank` puts a better source above a worse one, such as
    a migrated log above the original. `attempt` grows with `import --again`.
    """

    part: str = ""
    rank: Count = 0
    attempt: Position = 0


class Batch(msgspec.Struct, array_like=True):
    """Consecutive events of one session, on their way into the log."""

    session: str
    events: list[Event]
    reading: Reading | None = None  # None for events that were sent rather than read from a transcript
    origin: str | None = None  # with `seq`, set for events first logged elsewhere
    seq: int | None = None
    packed: bytes | None = None  # `events` as a block, when that work was done ahead
    team: str | None = None  # for a teammate's session, the shared project's remote; `session` is then `qualified`


class Logged(msgspec.Struct, omit_defaults=True):
    """An event as subscribers, `events` and `export` show it."""

    position: Position
    origin: Name
    seq: Position
    session: Name
    id: str
    type: Name
    time: Millis
    data: Data
    supersedes: str | None = None
    reading: Reading | None = None
    team: str | None = None


def qualified(name: str, origin: str) -> str:
    """A teammate's name as it is stored. Whatever looks a session up by its id thus stays within one origin."""
    return f"{name}@{origin}"


def unqualified(name: str) -> str:
    return name.rpartition("@")[0]


def add_to_runs(runs: list[Batch], logged: Logged) -> None:
    """Put an event that was first logged elsewhere in the last batch if it follows on, or else in a new one."""
    session = qualified(logged.session, logged.origin) if logged.team else logged.session
    run = runs[-1] if runs else None
    if not (
        run
        and (run.session, run.reading, run.origin, run.team) == (session, logged.reading, logged.origin, logged.team)
        and run.seq == logged.seq - len(run.events)
    ):
        run = Batch(session, [], logged.reading, logged.origin, logged.seq, team=logged.team)
        runs.append(run)
    run.events.append(Event(logged.id, logged.type, logged.time, logged.data, logged.supersedes))


def within(time: int, stretches: Iterable[Stretch]) -> bool:
    return any(since <= time < until for since, until in stretches)


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogateescape"), digest_size=8).hexdigest()


def short_id(event_id: str) -> str:
    """How the log's tables name an event, since hosts' ids are long. A short form is its own short form."""
    if len(event_id) <= 24 or event_id.startswith(ABOUT_SESSION):
        return event_id
    return b2a_base64(hashlib.blake2b(event_id.encode(), digest_size=9).digest(), newline=False).decode()


def iso(millis: int) -> str:
    moment = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=millis)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
