"""The tool ledger, and changing an entry."""

from typing import cast

from starlette.responses import Response

from forge.actions import ledger
from forge.cli.dashboard.visit import Visit


def show_all(visit: Visit) -> Response:
    return visit.page("ledger", statuses=ledger.STATUSES, **visit.ask("tools"))


def show(visit: Visit) -> Response:
    workspace = visit.workspace_in(visit.text("project"))
    entry = workspace.ask("tools", tool=visit.text("name"))["tools"][0]
    changes = workspace.ask("tools/history", project=entry["project"], tool=entry["tool"])["changes"]
    return visit.page("tool", entry=entry, changes=changes, statuses=ledger.STATUSES)


def change(visit: Visit) -> Response:
    name, project, status = visit.text("name"), visit.text("project"), visit.typed("status")
    ledger.tools(visit.workspace_in(project), name, cast(ledger.Status, status), note=visit.typed("note").strip())
    return visit.redirect("/tool", f"Moved {name} to {status}." if status else "Saved.", name=name, project=project)
