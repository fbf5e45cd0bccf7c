"""Listing the tool ledger, and moving its entries."""

from forge.actions.skills import rules
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json

STATUSES = ("candidate", "forged", "abandoned")


def tools(
    workspace: Workspace,
    tool: str | None = None,
    status: str | None = None,
    plugin: str | None = None,
    note: str | None = None,
) -> Json:
    """With a tool and another field, change that entry. Otherwise list, by status if one is given."""
    if status and status not in STATUSES:
        raise ForgeError("invalid_params", f"`status` is one of {', '.join(STATUSES)}, not {status!r}")
    change = {name: value for name, value in {"status": status, "plugin": plugin, "note": note}.items() if value}
    if not tool:
        if plugin or note:
            raise ForgeError("invalid_params", "a plugin or a note needs a tool", "Name the tool.")
        return workspace.ask("tools", status=status or None)
    if change:
        if plugin:
            rules.require_name("plugin", plugin)
        workspace.ask("tools", tool=tool)
        workspace.decide(
            [{"type": "tool-candidate/change", "data": {"project": workspace.project, "tool": tool, **change}}]
        )
    return workspace.ask("tools", tool=tool)
