"""What a caller can do with a run without loading its workflow."""

from typing import TypedDict

from forge.actions.workflows.runs import Ask, Choice, Run, alone, event
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError

_MAX_JOURNAL_CHARS = 10_000


class Journal(TypedDict):
    index: int
    title: str
    journal: str


class Journals(TypedDict):
    run: str
    journals: list[Journal]


def journals(ask: Ask, choice: Choice) -> Journals:
    run = Run(ask, choice.find(ask, guess=True), None)
    return _journals(run, {index: run.progress(index).journal for index in range(len(run.stages))})


def _journals(run: Run, texts: dict[int, str | None]) -> Journals:
    noted: list[Journal] = [
        {"index": index, "title": run.title(index), "journal": text} for index, text in texts.items() if text
    ]
    return {"run": run.id, "journals": noted}


def write_journal(workspace: Workspace, choice: Choice, text: str) -> Journals:
    if not 0 < len(text.strip()) <= _MAX_JOURNAL_CHARS:
        raise ForgeError(
            "invalid_params", f"a journal has 1 to {_MAX_JOURNAL_CHARS:,} characters", "Write a short note."
        )
    run = Run(workspace.ask, choice.find(workspace.ask), None)
    stage = run.stages[index := run.current()]
    workspace.decide([event(workspace, "stage/journal", run.id, stage=stage.id, text=text)])
    return _journals(run, {index: text})


class Stopped(TypedDict):
    run: str
    workflow: str
    stopped: bool


def stop(workspace: Workspace, choice: Choice) -> Stopped:
    logged = choice.find(workspace.ask)
    if logged.phase != "active":
        raise ForgeError("run_ended", f"run {logged.run} has {logged.phase} already")
    with alone(workspace, logged.run):  # A call that is still working would go on to enter the next stage.
        workspace.decide([event(workspace, "workflow/stopped", logged.run)])
    return {"run": logged.run, "workflow": logged.workflow, "stopped": True}
