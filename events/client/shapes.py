"""The types of what the clients send and return."""

from typing import Any, NotRequired, TypedDict

Json = dict[str, Any]


class NewEvent(TypedDict):
    type: str
    data: NotRequired[Json]
    id: NotRequired[str]
    time: NotRequired[int]
    supersedes: NotRequired[str]


class Appended(TypedDict):
    position: int
    appended: int
    duplicates: int
    excluded: NotRequired[bool]


class LoggedEvent(TypedDict):
    position: int
    origin: str
    seq: int
    session: str
    id: str
    type: str
    time: int
    data: Json
    supersedes: NotRequired[str]
    reading: NotRequired[Json]
