"""A finding's id is a digest, so no text of a session outlives `forget` in these."""

from typing import Any, NotRequired, TypedDict

EventName = tuple[str, str]  # the ids of a session and of one of its events


class Dismissed(TypedDict):
    kind: str
    finding: str
    undo: NotRequired[bool]


class Seen(TypedDict):
    kind: str
    finding: str
    events: list[EventName]


DECISIONS: dict[str, Any] = {"finding/dismissed": Dismissed, "finding/seen": Seen}
