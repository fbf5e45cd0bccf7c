"""The tool ledger, and changing an entry."""

from typing import cast

from starlette.responses import Response

from forge.actions import ledger
from forge.cli.dashboard.visit import Visit
from forge.config.errors import ForgeError


def show_all(visit: Visit) -> Response:
    return visit.page("ledger", statuses=ledger.STATUSES, **visit.ask("tools"))


def show(visit: Visit) -> Response:
    workspace = visit.workspace_in(visit.text("project"))
    entry = workspace.ask("tools", tool=visit.text("name"))["tools"][0]
    changes = workspace.ask("tools/history", project=entry["project"], tool=entry["tool"])["changes"]
    return visit.page("tool", entry=entry, changes=changes, statuses=ledger.STATUSES)


def change(visit: Visit) -> Response:
    name, project, status = visit.text("name"), visit.text("project"), visit.typed("status")
    if not ((note := visit.typed("note").strip()) or status):
        raise ForgeError("invalid_params", "the note is empty, so nothing was saved")
    ledger.tools(visit.workspace_in(project), name, cast(ledger.Status, status), note=note)
    said = f"Moved {name} to {status}." if status else f"Added the note to {name}."
    return visit.redirect("/tool", said, name=name, project=project)
