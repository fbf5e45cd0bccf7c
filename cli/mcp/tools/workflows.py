"""The tool for staged workflows. It takes no variables and no paths to code: those come with the user's trust."""

import os
from functools import partial
from typing import Annotated, Any, Literal

import msgspec

from forge.actions.workspace import Workspace
from forge.cli.mcp.tool import InSession, Tool, never
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json

_Count = Annotated[int, msgspec.Meta(ge=0)]


class Arguments(InSession, kw_only=True):
    action: Literal["start", "status", "check", "complete", "goto", "journal"]
    file: str = ""
    index: _Count | None = None
    text: str | None = None
    stage_args: Annotated[str | dict[str, Any] | None, msgspec.Meta(description='JSON, as {"full_output":true}')] = None
    timeout: _Count = 0


def _workflow(workspace: Workspace, given: Arguments) -> Json:
    from forge.actions.workflows import moves, notes, status, trust
    from forge.actions.workflows.runs import Choice

    if "\0" in given.file:
        raise ForgeError("invalid_params", "`file` is not a path", "Correct the arguments.")
    file = os.path.realpath(os.path.join(workspace.cwd, given.file)) if given.file else None
    choice, home = Choice(None, file, None, workspace.session), workspace.client.home.root
    match given.action:
        case "start" if file:
            launch = trust.launch_for(home, file, os.path.realpath(workspace.cwd))
            return moves.start(workspace, launch, needs_trust=True)
        case "status":
            found = status.status(workspace.ask, choice, partial(trust.is_trusted, home))
            kept = ("index", "title", "completed", "skipped")
            stages = [{key: each[key] for key in kept if each[key] is not False} for each in found["stages"]]
            return found | {"stages": stages}
        case "check" | "complete":
            complete = given.action == "complete"
            return moves.check(workspace, choice, complete, given.stage_args, given.timeout, needs_trust=True)
        case "goto" if given.index is not None:
            return moves.goto(workspace, choice, given.index, needs_trust=True)
        case "journal" if given.text is not None:
            return notes.write_journal(workspace, choice, given.text)
        case "journal":
            return notes.journals(workspace.ask, choice)
    needed = "file" if given.action == "start" else "index"
    raise ForgeError("invalid_params", f"`{given.action}` needs `{needed}`", "Correct the arguments.")


TOOLS = {
    "workflow": Tool(
        "Staged YAML workflow: start a trusted file, then check and complete each stage. journal keeps a note.",
        Arguments,
        _workflow,
        writes=True,
        needs_session=never,
        only_reads=lambda given: given.action == "status" or (given.action == "journal" and given.text is None),
    )
}
