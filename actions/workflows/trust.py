"""Which workflows may run through MCP: those whose content a person has trusted in a terminal."""

import hashlib
import json
import os
import shlex
from contextlib import suppress
from typing import TypedDict

from forge.actions.workflows import code
from forge.actions.workflows.definition import Workflow
from forge.actions.workflows.gate import file_digest, issue_receipt
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.projections.workflows import receipts
from forge.projections.workflows.records import Launch


def _content(flow: Workflow) -> str:
    """Covers the text after `$(NAME: default)` and the document after `{NAME}`, so no variable gets round it."""
    return hashlib.sha256(json.dumps([flow.source.texts, flow.config, flow.launch.py_paths]).encode()).hexdigest()


def _code(flow: Workflow) -> dict[str, str]:
    """The digest of each file that it executes. Scripts are named relative to the workspace."""
    names = code.python_files(flow) + code.scripts(flow)
    return {name: file_digest(os.path.join(flow.launch.workspace, name)) for name in names}


class Trust(TypedDict):
    workflow: str
    trusted: bool
    files: list[str]


def grant(workspace: Workspace, flow: Workflow, in_place: bool) -> Trust:
    """`in_place` says that the person named the workspace, so that a run which MCP starts uses it too."""
    launch, content, executed = flow.launch, _content(flow), _code(flow)
    workspace.decide([{"type": "workflow/trusted", "data": {"workflow": launch.workflow, "digest": content}}])
    options = {"workspace": launch.workspace if in_place else None, "variables": launch.variables}
    receipt = {"content": content, "code": executed, "pyPaths": launch.py_paths, **options}
    issue_receipt(workspace.client.home.root, launch.workflow, json.dumps(receipt))
    files = [*flow.source.texts, *(os.path.normpath(os.path.join(launch.workspace, name)) for name in executed)]
    return {"workflow": launch.workflow, "trusted": True, "files": files}


def revoke(workspace: Workspace, workflow: str) -> Trust:
    with suppress(FileNotFoundError):
        os.unlink(receipts.path_for(workspace.client.home.root, workflow))
    workspace.decide([{"type": "workflow/trusted", "data": {"workflow": workflow, "digest": None}}])
    return {"workflow": workflow, "trusted": False, "files": []}


def launch_for(home: str, workflow: str, cwd: str) -> Launch:
    """With the options that the workflow was last trusted with."""
    for receipt in receipts.read_json(home, workflow):
        return Launch(workflow, receipt["workspace"] or cwd, receipt["variables"], receipt["pyPaths"])
    return Launch(workflow, cwd, {}, [])


def require(home: str, flow: Workflow) -> dict[str, str]:
    """The files that may run, with their digests."""
    launch, granted, content = flow.launch, list(receipts.read_json(home, flow.launch.workflow)), _content(flow)
    cause = "its text or its variables are not those that were trusted" if granted else "nobody has trusted it"
    if same := [receipt["code"] for receipt in granted if receipt["content"] == content]:
        if (executed := _code(flow)) in same:
            return executed
        changed = sorted({name for name, _ in executed.items() ^ same[0].items()})
        cause = f"{', '.join(changed)} changed since it was trusted"
    command = f"cd {shlex.quote(launch.workspace)} && forge-cli workflow trust {shlex.quote(launch.workflow)}"
    next_action = f"Ask the user to read it and run, in a terminal of their own: {command}"
    raise ForgeError("workflow_untrusted", f"{launch.workflow} may not run through MCP: {cause}", next_action)
