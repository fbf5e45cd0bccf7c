"""Listing the tool ledger, and moving its entries."""

from typing import TYPE_CHECKING, Annotated, Literal, get_args

from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.operation import Cli, Everywhere, Mcp, operation

if TYPE_CHECKING:
    from forge.projections.views.ledger import Ledger

Status = Literal["candidate", "forged", "abandoned"]
STATUSES = get_args(Status)


@operation(command="tools", tool="skill_tools", writes=("status", "plugin", "note"))
def tools(
    workspace: Workspace,
    tool: Annotated[str, Cli("the entry", word=True), Mcp()],
    status: Annotated[Status | None, Cli("list these, or with TOOL move it"), Mcp()] = None,
    plugin: Annotated[str | None, Cli("set its plugin", "P"), Mcp()] = None,
    note: Annotated[str | None, Cli("add a note", "N"), Mcp()] = None,
    all: Everywhere = False,
) -> "Ledger":
    """Shows the entry, after changing it if any field is given."""
    if status and status not in STATUSES:
        raise ForgeError("invalid_params", f"`status` is one of {', '.join(STATUSES)}, not {status!r}")
    if change := {name: value for name, value in {"status": status, "plugin": plugin, "note": note}.items() if value}:
        from forge.actions.skills import rules

        if plugin:
            rules.require_name("plugin", plugin)
        workspace.ask("tools", tool=tool)
        workspace.decide(
            [{"type": "tool-candidate/change", "data": {"project": workspace.project, "tool": tool, **change}}]
        )
    shown: Ledger = workspace.ask("tools", tool=tool, all=all and not change)
    return shown
