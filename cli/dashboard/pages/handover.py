"""Going on with a session elsewhere: its brief, its resume command, and its text as a file."""

import re
import shlex

from starlette.responses import Response

from forge.cli.dashboard.visit import Visit
from forge.events.client.shapes import Json
from forge.projections.queries.show import resume_command
from forge.projections.views.sessions import ShownSession


def of(visit: Visit, session: ShownSession) -> Json:
    """The brief waits for the indexes, which would hold up a running session's page, so it comes when asked for."""
    resume = resume_command(session)
    brief = visit.text("brief") and visit.workspace.ask("brief", session=visit.text("id"))["text"]
    going = f"cd {shlex.quote(session['cwd'])} && " if session["cwd"] else ""
    return {"resume": resume and going + resume, "brief": brief}


def download(visit: Visit) -> Response:
    shown = visit.workspace.ask("show", session=visit.text("id"))
    name = re.sub(r"[^A-Za-z0-9_-]", "-", shown["session"])[:100]
    attachment = {"content-disposition": f'attachment; filename="session-{name}.md"'}
    return Response(f"{shown['text']}\n".encode(errors="replace"), headers=attachment, media_type="text/markdown")
