"""Says where a run stands. It runs nothing and writes nothing."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from forge.actions.workflows import patterns
from forge.actions.workflows.runs import Ask, Choice, Run
from forge.events.client.shapes import Json
from forge.events.model import iso
from forge.projections.workflows.placeholders import filled

if TYPE_CHECKING:  # Journals and approvals need no YAML parser.
    from forge.actions.workflows.definition import Workflow


def status(ask: Ask, choice: Choice, is_trusted: Callable[[Workflow], bool] = lambda _: True) -> Json:
    from forge.actions.workflows.definition import Workflow, load

    logged = choice.find(ask, guess=True)
    flow = load(logged.launch)
    causes = [f"of {problem}" for problem in flow.errors[:1]]
    if flow.source.environment and not is_trusted(flow):
        flow, causes = Workflow(flow.launch), ["the workflow reads the environment and is not trusted"]
    run = Run(ask, logged, None if causes or logged.phase != "active" else flow)
    warnings = [f"The stages are shown as they were last logged, because {cause}" for cause in causes]
    return overview(run, flow) | {
        "stages": [_entry(run, index) for index in range(len(run.stages))],
        "warnings": warnings,
    }


def overview(run: Run, flow: Workflow) -> Json:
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
    }


def _astray(run: Run, index: int | None) -> str | None:
    return "stage_removed" if index is None else "gate_not_passed" if index > run.furthest() else None


def _entry(run: Run, index: int) -> Json:
    progress = run.progress(index)
    counts = run.logged.phase != "active" or run.is_completed(index)
    entered, completed = progress.entered_at or None, progress.completed_at if counts else None
    return {
        "index": index,
        "title": run.title(index),
        "reached": run.is_reached(index),
        "completed": bool(completed),
        "skipped": run.stages[index].skip,
        "needsHumanCheck": run.is_gated(index),
        "failures": progress.failures,
        "journal": progress.journal,
        "enteredAt": entered and iso(entered),
        "completedAt": completed and iso(completed),
    }


def _current(run: Run, index: int) -> Json:
    logged, progress, folder = run.stages[index], run.progress(index), run.logged.workspace
    stage, verdict, decision = (
        run.definitions[index] if run.definitions else None,
        progress.verdict,
        run.logged.decision,
    )
    references = patterns.files(folder, logged.references)
    summary = {"failure_summary": verdict.summary} if verdict and verdict.summary else {}
    unread = set(run.unread(references))
    return _entry(run, index) | {
        "name": stage and stage.names[-1],
        "task": [filled(line, progress.fills) for line in logged.task],
        "upperTask": stage and stage.parent and {"title": stage.parent.title, "task": stage.parent.task},
        "referenceFiles": {path: path not in unread for path in references},
        "outputFiles": {pattern: bool(patterns.matches(folder, pattern)) for pattern in logged.outputs},
        "needsJournal": bool(stage and stage.need_journal),
        "failuresInARow": progress.failures_in_a_row,
        "lastCheck": verdict and {"passed": verdict.passed, "result": verdict.result} | summary,
        "decision": decision and {"approved": decision.approved, "message": decision.message},
    }
