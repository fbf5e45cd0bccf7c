"""Past calls. The log cannot tell one that is running from one that was cut off, but its ticket can."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from forge.actions.consult.tickets import living_calls
from forge.actions.workspace import Workspace
from forge.config.paths import Home
from forge.events.client.shapes import Json
from forge.events.operation import Cli, Everywhere, operation

if TYPE_CHECKING:
    from forge.projections.views.consults import Calls, ShownCall


@operation(command="consult calls")
def listed(
    workspace: Workspace,
    id: Annotated[str | None, Cli("a call's id", word=True)] = None,
    limit: Annotated[int | None, Cli("show at most N (default: 10)")] = None,
    all: Everywhere = False,
) -> "Calls":
    return {"calls": calls(workspace.ask, workspace.client.home, id=id or None, limit=limit, all=all)}


def calls(ask: Callable[..., Json], home: Home, **params: Any) -> "list[ShownCall]":
    found: list[ShownCall] = ask("consult/calls", **params)["calls"]
    gone = {call["id"] for call in found if call["state"] == "open"} - {*living_calls(home)}
    if gone:  # It may just have ended well.
        found = ask("consult/calls", **params)["calls"]
    for call in found:
        if call["state"] == "open":
            call["state"] = "outcome unknown" if call["id"] in gone else "running"
    return found
