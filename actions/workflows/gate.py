"""The human gate. Only a terminal and the dashboard call `decide`."""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from forge.actions.files import file_errors
from forge.actions.workflows import patterns
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json
from forge.projections.workflows import receipts

_HIDDEN_VALUE = re.compile(r"\$\(\w+\)")


def decide(workspace: Workspace, run: str, index: int, approved: bool, message: str) -> Json:
    """Approve or reject the run's current stage, which must be the one at `index`, as it is now."""
    logged = workspace.ask("workflow/run", run=run)
    step = logged["steps"][index] if 0 <= index < len(logged["steps"]) else None
    if logged["phase"] != "active" or not step or step["id"] != logged["stage"]:
        raise ForgeError("stage_not_current", f"the run is not at stage {index}", "See `forge-cli workflow status`.")
    progress = logged["progress"][step["id"]]
    if not (progress["gated"] or step["gated"]):
        raise ForgeError("no_human_gate", f"stage {step['title']} needs no approval", "Complete it.")
    nonce, work = os.urandom(8).hex(), work_digest(logged["workspace"], step)
    data = {"run": logged["run"], "stage": step["id"], "approved": approved, "message": message}
    workspace.decide([{"type": "stage/decided", "data": data | {"work": work, "nonce": nonce}}])
    subject = f"{logged['run']}:{step['id']}:{progress['visit']}"
    issue_receipt(workspace.client.home.root, subject, receipts.of_decision(nonce, approved, work))
    return {"run": logged["run"], "index": index, "title": step["title"], "approved": approved, "message": message}


def work_digest(folder: str, step: Mapping[str, Any]) -> str:
    """What an approval is for: the stage's definition, and the content of its files. `step` is as the log has it."""
    found = hashlib.sha256(step["digest"].encode())
    # The person who approves need not have the agent's environment.
    for match in patterns.matches(folder, [_HIDDEN_VALUE.sub("*", pattern) for pattern in step["reviewed"]]):
        top = Path(folder, match)
        for path in [top / name for name in sorted(patterns.below(str(top)))] if top.is_dir() else [top]:
            if path.is_file():
                found.update(os.fsencode(path) + b"\0" + file_digest(str(path)).encode())
    return found.hexdigest()


def file_digest(path: str) -> str:
    with file_errors(), open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def issue_receipt(home: str, subject: str, line: str) -> None:
    path = receipts.path_for(home, subject)
    with file_errors():
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        with open(path, "a", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(line + "\n")
            file.flush()
            os.fsync(file.fileno())
