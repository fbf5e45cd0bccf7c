from typing import Any, Literal, NotRequired, TypedDict


class Dismissed(TypedDict):
    kind: Literal["lesson", "candidate"]
    finding: str  # its id, which is a digest: no text of a session outlives `forget` here
    undo: NotRequired[bool]


DECISIONS: dict[str, Any] = {"finding/dismissed": Dismissed}
