"""Says where a run stands. It runs nothing and writes nothing."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

from forge.actions.workflows import patterns
from forge.actions.workflows.runs import Choice, Run
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json
from forge.events.model import iso
from forge.projections.text import filled

if TYPE_CHECKING:  # Journals and approvals need no YAML parser.
    from forge.actions.workflows.checking import Verdict
    from forge.actions.workflows.definition import Workflow

_FOR_AGENTS = ("index", "title", "completed", "skipped")


class Entry(TypedDict, total=False):
    """Agents get only some, and those only where they are not false."""

    index: int
    title: str
    completed: bool
    skipped: bool
    reached: bool
    needsHumanCheck: bool
    failures: int
    journal: str | None
    enteredAt: str | None
    completedAt: str | None


class Current(Entry):
    name: str | None
    task: list[str]
    upperTask: Json | None  # the `title` and `task` of its group
    referenceFiles: dict[str, bool]
    outputFiles: dict[str, bool]
    needsJournal: bool
    failuresInARow: int
    lastCheck: Verdict | None
    decision: Json | None  # `approved` and `message`


class Standing(TypedDict):
    run: str
    mission: str
    workflow: str
    workspace: str
    state: str
    allCompleted: bool
    index: int | None
    total: int
    stage: Current | None
    tips: list[str]
    warnings: list[str]
    stages: NotRequired[list[Entry]]  # of `status`
    resumed: NotRequired[bool]  # of `start`, as is the prompt
    prompt: NotRequired[str]
    entryFailure: NotRequired[Any]


def status(workspace: Workspace, choice: Choice) -> Standing:
    from forge.actions.workflows.definition import Workflow, load

    logged = choice.find(workspace.ask, guess=True)
    flow = load(logged.launch)
    causes = [f"of {problem}" for problem in flow.errors[:1]]
    if flow.source.environment and workspace.through_mcp:
        from forge.actions.workflows import trust

        try:
            trust.require(workspace.client.home.root, flow)
        except ForgeError:
            flow, causes = Workflow(flow.launch), ["the workflow reads the environment and is not trusted"]
    run = Run(workspace.ask, logged, None if causes or logged.phase != "active" else flow)
    stages: list[Any] = [_entry(run, index) for index in range(len(run.stages))]
    if workspace.through_mcp:
        stages = [{key: each[key] for key in _FOR_AGENTS if each[key] is not False} for each in stages]
    warnings = [f"The stages are shown as they were last logged, because {cause}" for cause in causes]
    return {**standing(run, flow), "stages": stages, "warnings": warnings}


def standing(run: Run, flow: Workflow) -> Standing:
    logged, index = run.logged, run.index
    active = logged.phase == "active"
    random = flow.random_tips and [flow.random_tips[int.from_bytes(os.urandom(2)) % len(flow.random_tips)]]
    return {
        "run": run.id,
        "mission": run.outline.mission,
        "workflow": logged.workflow,
        "workspace": logged.workspace,
        "state": (active and _astray(run, index)) or logged.state,
        "allCompleted": logged.phase == "finished",
        "index": index if active else None,
        "total": len(run.stages),
        "stage": _current(run, index) if active and index is not None else None,
        "tips": flow.tips + random if active else [],
        "warnings": [],
    }


def _astray(run: Run, index: int | None) -> str | None:
    return "stage_removed" if index is None else "gate_not_passed" if index > run.furthest() else None


def _entry(run: Run, index: int) -> Entry:
    progress = run.progress(index)
    counts = run.logged.phase != "active" or run.is_completed(index)
    entered, completed = progress.entered_at, progress.completed_at if counts else None
    return {
        "index": index,
        "title": run.title(index),
        "reached": run.is_reached(index),
        "completed": bool(completed),
        "skipped": run.stages[index].skip,
        "needsHumanCheck": run.is_gated(index),
        "failures": progress.failures,
        "journal": progress.journal,
        "enteredAt": iso(entered) if entered else None,
        "completedAt": iso(completed) if completed else None,
    }


def _current(run: Run, index: int) -> Current:
    logged, progress, folder = run.stages[index], run.progress(index), run.logged.workspace
    stage = run.definitions[index] if run.definitions else None
    verdict, decision = progress.verdict, run.logged.decision
    references = patterns.files(folder, logged.references)
    last: Verdict | None = {"passed": verdict.passed, "result": verdict.result} if verdict else None
    if last and verdict and verdict.summary:
        last["failure_summary"] = verdict.summary
    unread = set(run.unread(references))
    return {
        **_entry(run, index),
        "name": stage.names[-1] if stage else None,
        "task": [filled(line, progress.fills) for line in logged.task],
        "upperTask": {"title": stage.parent.title, "task": stage.parent.task} if stage and stage.parent else None,
        "referenceFiles": {path: path not in unread for path in references},
        "outputFiles": {pattern: bool(patterns.matches(folder, pattern)) for pattern in logged.outputs},
        "needsJournal": bool(stage and stage.need_journal),
        "failuresInARow": progress.failures_in_a_row,
        "lastCheck": last,
        "decision": {"approved": decision.approved, "message": decision.message} if decision else None,
    }
