"""What a caller can do with a run without loading its workflow."""

from forge.actions.workflows import status
from forge.actions.workflows.runs import Ask, Choice, Run, alone, event
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json

_MAX_JOURNAL_CHARS = 10_000


def journals(ask: Ask, choice: Choice) -> Json:
    run = Run(ask, choice.find(ask, guess=True), None)
    noted = (each for each in status.listing(run) if each["journal"])
    return {"run": run.id, "journals": [{key: each[key] for key in ("index", "title", "journal")} for each in noted]}


def write_journal(workspace: Workspace, choice: Choice, text: str) -> Json:
    if not 0 < len(text.strip()) <= _MAX_JOURNAL_CHARS:
        raise ForgeError(
            "invalid_params", f"a journal has 1 to {_MAX_JOURNAL_CHARS:,} characters", "Write a short note."
        )
    run = Run(workspace.ask, choice.find(workspace.ask), None)
    step = run.steps[index := run.current()]
    workspace.decide([event(workspace, "stage/journal", run.id, stage=step["id"], text=text)])
    return {
        "run": run.id,
        "journals": [{"index": index, "title": status.listing(run)[index]["title"], "journal": text}],
    }


def stop(workspace: Workspace, choice: Choice) -> Json:
    logged = choice.find(workspace.ask)
    if logged["phase"] != "active":
        raise ForgeError("run_ended", f"run {logged['run']} has {logged['phase']} already")
    with alone(workspace, logged["run"]):  # A call that is still working would go on to enter the next stage.
        workspace.decide([event(workspace, "workflow/stopped", logged["run"])])
    return {"run": logged["run"], "workflow": logged["workflow"], "stopped": True}
