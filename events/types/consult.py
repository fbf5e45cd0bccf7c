from typing import Any, Literal, NotRequired, TypedDict

from forge.events.model import Count, Name


class Request(TypedDict):
    """It holds none of the text, since decisions are never forgotten."""

    call: Name
    expert: str
    operation: Literal["status", "partners", "new", "send"]
    options: dict[str, Any]  # what is sent beside the text: ids and switches
    bytes: Count  # of the text
    project: str | None  # None in an excluded folder
    session: str | None  # the session that holds the text and the answer
    approved: bool


class Outcome(TypedDict):
    call: Name
    state: Literal["completed", "partial", "failed", "cancelled"]
    code: NotRequired[str]
    conversationId: NotRequired[str]


DECISIONS: dict[str, Any] = {"consult/request": Request, "consult/outcome": Outcome}
