from typing import Any, Literal, NotRequired, TypedDict

from forge.events.model import Count


class PlanTask(TypedDict):
    id: str  # empty where the file gives none
    text: str
    status: Literal["completed", "failed", "skipped", "pending", "uncertain"]
    note: str


class PlanChange(TypedDict):
    """A package as it stands after a change."""

    plan: str  # a digest of `path`, which redaction cannot alter
    path: str
    project: str
    title: str
    type: Literal["implementation", "overview"]
    state: str
    current: str | None
    files: dict[str, str]  # each file's digest
    # The new list. A pair [from, to] stands for that slice of the package's previous list.
    tasks: list[PlanTask | tuple[Count, Count]]
    session: NotRequired[str]
    archivePath: NotRequired[str]
    droppedRows: NotRequired[list[str]]  # what left the file's five-row log


DECISIONS: dict[str, Any] = {
    f"plan/{cause}": PlanChange for cause in ("create", "seen", "edit", "update", "snapshot", "archive", "remove")
}
