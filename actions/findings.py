"""Looking up a lesson or a candidate by its id, and dismissing it."""

from collections.abc import Callable
from typing import Annotated, TypedDict

from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json
from forge.events.operation import Cli, Command, Everywhere, Group, Mcp, operation

QUERIES = ("lessons", "candidates")


def find(ask: Callable[..., Json], found_id: str, queries: tuple[str, ...], everywhere: bool) -> tuple[str, Json]:
    """The query that has it, and its row. An id from a listing of every project works too."""
    for wide in (True,) if everywhere else (False, True):
        for query in queries:
            for row in ask(query, id=found_id.lower(), all=wide)[query]:
                return query, row
    listings = " and ".join(f"`forge-cli {query} --all`" for query in queries)
    raise ForgeError("not_found", f"none of the {' or '.join(queries)} has the id {found_id!r}", f"See {listings}.")


_ID = Annotated[str, Cli("show this one, with examples", word=True), Mcp()]


@operation(command="lessons", tool="lessons")
def lesson(workspace: Workspace, id: _ID, all: Everywhere = False) -> Json:
    return {"lessons": [find(workspace.ask, id, ("lessons",), all)[1]]}


@operation(command="candidates", tool="candidates")
def candidate(workspace: Workspace, id: _ID, all: Everywhere = False) -> Json:
    return {"candidates": [find(workspace.ask, id, ("candidates",), all)[1]]}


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
    found_id: Annotated[str, Cli("a lesson or a candidate", "ID", word=True)],
    undo: Annotated[bool, Cli("offer it again")] = False,
) -> Dismissal:
    """Takes it out of the listings of every project, or with `undo` puts it back."""
    query, row = find(workspace.ask, found_id, QUERIES, False)
    kind = query.removesuffix("s")
    if (row["state"] == "dismissed") == undo:
        workspace.decide([{"type": "finding/dismissed", "data": {"kind": kind, "finding": row["id"], "undo": undo}}])
    return {"id": row["id"], "kind": kind, "title": title(row), "dismissed": not undo}


@operation(
    command=Command("dismiss", "stop offering a lesson or a candidate, or list the dismissed ones", Group.KEEPING)
)
def dismissed(workspace: Workspace) -> Dismissed:
    # A script can rank in one project and be merged into another need across all of them.
    found: dict[str, Named] = {
        row["id"]: {"id": row["id"], "kind": query.removesuffix("s"), "title": title(row)}
        for query in QUERIES
        for wide in (False, True)
        for row in workspace.ask(query, state="dismissed", all=wide, limit=10_000)[query]
    }
    return {"findings": list(found.values())}


def title(row: Json) -> str:
    return str(row.get("signature") or row["title"])
