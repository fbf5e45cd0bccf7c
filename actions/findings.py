"""Looking up a lesson or a candidate by its id, and dismissing it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from forge.config.errors import ForgeError
from forge.events.client.shapes import Json

if TYPE_CHECKING:  # `lessons ID` should not pay for loading it.
    from forge.actions.workspace import Workspace

QUERIES = ("lessons", "candidates")


def find(ask: Callable[..., Json], found_id: str, queries: tuple[str, ...], everywhere: bool) -> tuple[str, Json]:
    """The query that has it, and its row. An id from a listing of every project works too."""
    for wide in (True,) if everywhere else (False, True):
        for query in queries:
            for row in ask(query, id=found_id.lower(), all=wide)[query]:
                return query, row
    listings = " and ".join(f"`forge-cli {query} --all`" for query in queries)
    raise ForgeError("not_found", f"none of the {' or '.join(queries)} has the id {found_id!r}", f"See {listings}.")


def dismiss(workspace: "Workspace", found_id: str, undo: bool = False) -> Json:
    """Takes it out of the listings of every project, or with `undo` puts it back."""
    query, row = find(workspace.ask, found_id, QUERIES, False)
    kind = query.removesuffix("s")
    if (row["state"] == "dismissed") == undo:
        workspace.decide([{"type": "finding/dismissed", "data": {"kind": kind, "finding": row["id"], "undo": undo}}])
    return {"id": row["id"], "kind": kind, "title": title(row), "dismissed": not undo}


def dismissed(ask: Callable[..., Json]) -> Json:
    # A script can rank in one project and be merged into another need across all of them.
    found = {
        row["id"]: {"id": row["id"], "kind": query.removesuffix("s"), "title": title(row)}
        for query in QUERIES
        for wide in (False, True)
        for row in ask(query, state="dismissed", all=wide, limit=10_000)[query]
    }
    return {"findings": list(found.values())}


def title(row: Json) -> str:
    return str(row.get("signature") or row["title"])
