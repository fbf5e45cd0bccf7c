"""The records that `tables.py` makes of a session's rows, as far as forge uses them."""

from typing import Any

import msgspec

from forge.events.hosts.base import Spent, Tokens
from forge.events.model import Data, Millis


class Times(msgspec.Struct):
    start: Millis | None = None
    end: Millis | None = None
    completed: Millis | None = None


class Call(msgspec.Struct):
    status: str = "pending"
    input: Any = None
    output: str = ""
    error: str = ""
    metadata: Data | None = None
    time: Times = msgspec.field(default_factory=Times)


class Part(msgspec.Struct):
    type: str
    text: str = ""
    synthetic: bool | None = None
    ignored: bool | None = None  # shown to the user alone
    time: Times = msgspec.field(default_factory=Times)
    tool: str = ""
    call: str = msgspec.field(name="callID", default="")
    state: Call = msgspec.field(default_factory=Call)
    auto: bool | None = None
    overflow: bool | None = None
    prompt: str = ""


class Cache(msgspec.Struct):
    read: Tokens = None
    write: Tokens = None


class Usage(msgspec.Struct):
    input: Tokens = None
    output: int | None = None  # negative where a provider counts more reasoning than output
    reasoning: Tokens = None
    cache: Cache = msgspec.field(default_factory=Cache)

    def spent(self, model: str | None) -> Spent:
        whole = (self.input or 0) + (self.cache.read or 0) + (self.cache.write or 0)
        return Spent(
            whole, max(0, (self.output or 0) + (self.reasoning or 0)), model, self.cache.read, self.cache.write
        )


class Named(msgspec.Struct):
    name: str = "error"


class Folders(msgspec.Struct):
    cwd: str | None = None


class Info(msgspec.Struct):
    role: str
    time: Times = msgspec.field(default_factory=Times)
    model: str | None = msgspec.field(name="modelID", default=None)
    path: Folders | None = None
    tokens: Usage = msgspec.field(default_factory=Usage)
    finish: str | None = None
    error: Named | None = None
    summary: Any = None  # true for a compaction's


class Message(msgspec.Struct, tag=True):
    created: Millis
    ties: int  # the earlier messages of that millisecond
    is_last: bool
    info: Info
    parts: list[Part]


class Session(msgspec.Struct, tag=True):
    id: str
    parent: str | None
    directory: str
    title: str
    version: str
    created: Millis
    updated: Millis
    read_until: Millis  # the time of the latest message that was read
    kept_until: Millis  # less than that, if messages have since been deleted
    original: str | None
    has_twin: bool  # Another session began in the same millisecond, and this one is not its fork.


decode = msgspec.json.Decoder(Session | Message).decode
