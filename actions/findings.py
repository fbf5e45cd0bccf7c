"""Looking up a finding by its id, and dismissing it."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated, Any, TypedDict, cast

from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json, NewEvent
from forge.events.operation import Cli, Command, Everywhere, Group, Mcp, operation

if TYPE_CHECKING:  # `lessons ID` should not pay for loading them.
    from forge.events.types import EventName
    from forge.projections.findings.finding import Finding, Section
    from forge.projections.findings.queries import Candidates, Lessons
    from forge.projections.queries.habits import Habits


def sections(ask: Callable[..., Json], **params: Any) -> "list[Section]":
    import msgspec

    from forge.projections.findings.finding import Findings

    return msgspec.convert(ask("findings", **params), Findings).sections


def matching(workspace: Workspace, **params: Any) -> "Iterator[Finding]":
    return (finding for section in sections(workspace.ask, **params) for finding in section.findings)


def find(workspace: Workspace, found_id: str, everywhere: bool = False) -> "Finding":
    """An id from a listing of every project works too."""
    for wide in (True,) if everywhere else (False, True):
        for finding in matching(workspace, id=found_id, all=wide):
            return finding
    raise ForgeError("not_found", f"no finding has the id {found_id!r}", "The inbox of `forge-cli ui` lists them all.")


def events_of(workspace: Workspace, finding: "Finding", everywhere: bool = False) -> "list[EventName]":
    same = matching(workspace, id=finding.id, kind=finding.kind, all=everywhere, events=True)
    return [event for each in same for event in each.events]


def seen(workspace: Workspace, finding: "Finding") -> list[NewEvent]:
    """Goes with a decision, so that it can follow the finding when a release groups things differently."""
    events = list(dict.fromkeys([*events_of(workspace, finding), *events_of(workspace, finding, True)]))
    return [{"type": "finding/seen", "data": {"kind": finding.kind, "finding": finding.id, "events": events}}]


_ID = Annotated[str, Cli("show this one, with examples", word=True), Mcp()]


@operation(command="lessons", tool="lessons")
def lesson(workspace: Workspace, id: _ID, all: Everywhere = False) -> "Lessons":
    return cast("Lessons", _one(workspace, "lessons", id, all))


@operation(command="candidates", tool="candidates")
def candidate(workspace: Workspace, id: _ID, all: Everywhere = False) -> "Candidates":
    return cast("Candidates", _one(workspace, "candidates", id, all))


@operation(command="habits", tool="habits")
def habit(workspace: Workspace, id: _ID, all: Everywhere = False) -> "Habits":
    return cast("Habits", _one(workspace, "habits", id, all))


def _one(workspace: Workspace, query: str, found_id: str, everywhere: bool) -> Any:
    for wide in (True,) if everywhere else (False, True):
        if (found := workspace.ask(query, id=found_id, all=wide))[query]:
            return found
    raise ForgeError("not_found", f"none of the {query} has the id {found_id!r}", f"See `forge-cli {query} --all`.")


class Named(TypedDict):
    id: str
    kind: str
    title: str


class Dismissal(Named):
    dismissed: bool


class Dismissed(TypedDict):
    findings: list[Named]


@operation(command="dismiss", writes=True)
def dismiss(
    workspace: Workspace,
    found_id: Annotated[str, Cli("a finding's id", "ID", word=True)],
    undo: Annotated[bool, Cli("offer it again")] = False,
) -> Dismissal:
    """Takes it out of the listings of every project, or with `undo` puts it back."""
    finding = find(workspace, found_id)
    if (finding.state == "dismissed") == undo:
        data = {"kind": finding.kind, "finding": finding.id, "undo": undo}
        workspace.decide([*seen(workspace, finding), {"type": "finding/dismissed", "data": data}])
    return {**_named(finding), "dismissed": not undo}


@operation(
    command=Command("dismiss", "stop offering a lesson or a candidate, or list the dismissed ones", Group.KEEPING)
)
def dismissed(workspace: Workspace) -> Dismissed:
    # A script can rank in one project and be merged into another need across all of them.
    listed = (each for wide in (False, True) for each in matching(workspace, state="dismissed", all=wide, limit=10_000))
    return {"findings": list({each.id: _named(each) for each in listed}.values())}


def _named(finding: "Finding") -> Named:
    return {"id": finding.id, "kind": finding.kind, "title": finding.title}
