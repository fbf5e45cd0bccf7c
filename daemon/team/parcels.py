"""The messages in a project's stream, without I/O.

A parcel is some events of one session, as zstd-compressed JSON. One that is larger than a message goes in parts.
"""

import os
import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import msgspec

from forge.events import zstd
from forge.events.model import Data, digest

EVENTS, FORGOTTEN = "events", "forgotten"
ROUND_HEADER, PART_HEADER = "Forge-Round", "Forge-Part"
MAX_PARCEL_BYTES = 64 * 1024 * 1024
# A sender that is interrupted starts its parcel again, so what it had sent is of no further use.
_ABANDONED_MILLIS = 15 * 60 * 1000
_SUBJECT = re.compile(rf"forge\.\w+\.([0-9a-f]{{16}})\.([0-9a-f]{{16}})\.({EVENTS}|{FORGOTTEN})")
_PART = re.compile(r"(\w{1,32}) ([0-9]{1,6})/([0-9]{1,6})")


class RefusedError(Exception):
    """A message, or an event in one, that will never be of use."""


class Message(NamedTuple):
    sequence: int
    time: int  # the server's
    subject: str
    headers: dict[str, str]
    body: bytes


class Sender(NamedTuple):
    origin: str
    session: str  # a digest of its id
    kind: str


class _Parcel(msgspec.Struct):
    format: Literal[1]
    events: list[msgspec.Raw]


def subject(project: str, origin: str, session: str, kind: str) -> str:
    return f"forge.{project}.{origin}.{digest(session)}.{kind}"


def sender(of: Message) -> Sender:
    if not (found := _SUBJECT.fullmatch(of.subject)):
        raise RefusedError("its subject is not one of forge's")
    return Sender(*found.groups())


def pack(events: list[bytes]) -> bytes:
    return zstd.compress(msgspec.json.encode(_Parcel(1, list(map(msgspec.Raw, events)))))


def unpack(body: bytes) -> list[msgspec.Raw]:
    try:
        decompressor = zstd.ZstdDecompressor()
        text = decompressor.decompress(body, MAX_PARCEL_BYTES)
        if not decompressor.eof:
            raise RefusedError("it is cut short, or over 64 MiB")
        return msgspec.json.decode(text, type=_Parcel).events
    except (zstd.ZstdError, ValueError, msgspec.DecodeError, RecursionError):
        raise RefusedError("it is not in a format that this version of forge reads") from None


def parts(body: bytes, size: int) -> list[tuple[dict[str, str], bytes]]:
    """The messages for a parcel, each with its headers."""
    bodies = [body[start : start + size] for start in range(0, len(body), size)]
    name = os.urandom(8).hex()
    if len(bodies) == 1:
        return [({}, body)]
    return [({PART_HEADER: f"{name} {number}/{len(bodies)}"}, part) for number, part in enumerate(bodies, 1)]


@dataclass
class _Unfinished:
    before: tuple[int, int]  # the place in the stream ahead of its first part
    time: int = 0
    size: int = 0
    bodies: dict[int, bytes] = field(default_factory=dict)


class Assembler:
    """Puts parts together in memory. The cursor stays ahead of an unfinished parcel, so a restart reads it again."""

    def __init__(self, sequence: int, time: int) -> None:
        self._last = (sequence, time)
        self._unfinished: dict[tuple[str, str], _Unfinished] = {}

    @property
    def cursor(self) -> tuple[int, int]:
        return min([self._last, *(each.before for each in self._unfinished.values())])

    def take(self, message: Message) -> bytes | None:
        """The parcel that this message is, or completes."""
        before, self._last = self._last, (message.sequence, message.time)
        if self._unfinished:
            since = message.time - _ABANDONED_MILLIS
            self._unfinished = {key: each for key, each in self._unfinished.items() if each.time > since}
        if PART_HEADER not in message.headers:
            return message.body
        found = _PART.fullmatch(message.headers[PART_HEADER])
        if not found or not 1 <= int(found[2]) <= int(found[3]):
            raise RefusedError(f"its {PART_HEADER} header is malformed")
        key = (sender(message).origin, found[1])
        parcel = self._unfinished.setdefault(key, _Unfinished(before))
        parcel.time, parcel.size, parcel.bodies[int(found[2])] = (
            message.time,
            parcel.size + len(message.body),
            message.body,
        )
        if len(parcel.bodies) == int(found[3]):
            return b"".join(part for _, part in sorted(self._unfinished.pop(key).bodies.items()))
        theirs = [other for other in self._unfinished if other[0] == key[0]]
        if sum(self._unfinished[other].size for other in theirs) > MAX_PARCEL_BYTES:
            del self._unfinished[theirs[0]]
            raise RefusedError("its origin's unfinished parcels are over 64 MiB")
        return None


# Release 0.1.0 reads a skill's text and drops its scripts. A receiver that keeps them takes this off again.
WITHOUT_SCRIPTS = (
    "\nThis copy came without the skill's scripts, so do not run or look for them. To get them, upgrade forge,"
    " have the author run `forge-cli skills restore` on the skill, and accept it again.\n"
)


def skill_to_send(version: Data) -> Data:
    """In format 1, whose readers know no edit."""
    if version["cause"] == "retire":  # Its files may have been edited by hand, and nobody needs them.
        return version | {"description": "", "content": "", "scripts": []}
    content = version["content"] + (WITHOUT_SCRIPTS if version.get("scripts") else "")
    return version | {"content": content, "cause": "commit" if version["cause"] == "edit" else version["cause"]}
