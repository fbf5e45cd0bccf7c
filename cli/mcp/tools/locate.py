import os
from typing import Literal

from forge.actions.locate.locating import locate
from forge.actions.locate.outcome import Request
from forge.actions.workspace import Workspace
from forge.cli.mcp.tool import InSession, Number, Tool, never
from forge.events.client.shapes import Json


class Locate(InSession, kw_only=True):
    query: str
    mode: Literal["auto", "enhance", "search"] = "auto"
    cwd: str = ""
    history: str = ""
    limit: Number = 10


def _locate(workspace: Workspace, given: Locate) -> Json:
    workspace.cwd = os.path.normpath(os.path.join(workspace.cwd, os.path.expanduser(given.cwd)))
    request = Request(
        given.query, workspace.cwd, given.mode, given.limit, given.history, workspace.session, not given.session
    )
    return locate(request, workspace.ask, workspace.cancelled).to_json()


TOOLS = {
    "locate": Tool(
        "Find the files and lines that a question about the code means.",
        Locate,
        _locate,
        needs_session=never,
        reaches_out=True,  # through an engine that the user has set
    ),
}
