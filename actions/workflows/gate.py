"""The human gate. Only a terminal and the dashboard call `decide`."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import TypedDict

from forge.actions.files import file_errors
from forge.actions.workflows import patterns
from forge.actions.workflows.runs import Choice
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.projections.workflows import receipts
from forge.projections.workflows.records import LoggedRun, LoggedStage

_HIDDEN_VALUE = re.compile(r"\$\(\w+\)")
_MOST_NAMED = 10


class Review:
    """What an approval is for: a stage's definition as the log has it, and the content of its files at present."""

    def __init__(self, run: LoggedRun, stage: LoggedStage) -> None:
        self.stage, progress = stage, run.progress[stage.id]
        self.visit = receipts.of_visit(run.run, progress)
        self._offers = receipts.of_offers(self.visit, len(progress.decisions))
        self.files: dict[str, str] = {}
        whole = hashlib.sha256(stage.digest.encode())
        # The person who approves need not have the agent's environment.
        for match in patterns.matches(run.workspace, [_HIDDEN_VALUE.sub("*", each) for each in stage.reviewed]):
            top = Path(run.workspace, match)
            for path in [top / name for name in sorted(patterns.below(str(top)))] if top.is_dir() else [top]:
                if path.is_file():
                    name = os.fsencode(os.path.relpath(path, run.workspace)).decode(errors="backslashreplace")
                    self.files[name] = file_digest(str(path))
                    whole.update(os.fsencode(path) + b"\0" + self.files[name].encode())
        self.work = whole.hexdigest()
        self._parts = {"the stage's definition": stage.digest} | self.files

    def offer(self, home: str) -> None:
        """Remember this content as that which the person is asked about."""
        issue_receipt(home, self._offers, json.dumps(self._parts))

    def changes(self, home: str) -> str | None:
        """Names what differs from the content that was last offered. None if none was."""
        for offered in receipts.read_json(home, self._offers):
            names = sorted({name for name, _ in self._parts.items() ^ offered.items()})
            more = len(names[_MOST_NAMED:])
            return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more else "")
        return None


def review_of(run: LoggedRun, index: int) -> Review:
    """Of the run's current stage, which must be the one at `index`."""
    stage = run.stages[index] if 0 <= index < len(run.stages) else None
    if run.phase != "active" or not stage or stage.id != run.stage:
        raise ForgeError("stage_not_current", f"the run is not at stage {index}", "See `forge-cli workflow status`.")
    if not (run.progress[stage.id].gated or stage.gated):
        raise ForgeError("no_human_gate", f"stage {stage.title} needs no approval", "Complete it.")
    return Review(run, stage)


class Decided(TypedDict):
    run: str
    index: int
    title: str
    approved: bool
    message: str


def decide(
    workspace: Workspace, run: str, index: int, approved: bool, message: str, seen: str | None = None
) -> Decided:
    """`seen` is the `work` of the review that the person had before them. Without it, that is the one last offered."""
    logged, home = Choice(run).find(workspace.ask), workspace.client.home.root
    review = review_of(logged, index)
    if approved and seen != review.work and ((changed := review.changes(home)) or seen is not None):
        if seen is None:
            review.offer(home)  # The refusal tells them.
        problem = f"nothing was approved: {changed or 'the stage or its files'} changed while it was under review"
        raise ForgeError("stage_changed", problem, "Read it as it is now, and then approve again.")
    nonce = os.urandom(8).hex()
    data = {"run": logged.run, "stage": review.stage.id, "approved": approved, "message": message}
    workspace.decide([{"type": "stage/decided", "data": data | {"work": review.work, "nonce": nonce}}])
    issue_receipt(home, review.visit, receipts.of_decision(nonce, approved, review.work))
    return {"run": logged.run, "index": index, "title": review.stage.title, "approved": approved, "message": message}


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
