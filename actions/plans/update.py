"""`plan update` and `plan snapshot`."""

from forge.actions.plans.recording import edit, moment
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json
from forge.projections.plans.package import Package
from forge.projections.plans.sheet import one_line
from forge.projections.plans.task_list import TaskList
from forge.projections.plans.tasks import MOVES, find_task, listing

_MAX_NOTE_CHARS = 4000


def update(
    workspace: Workspace, package: str | None, task: str, status: str, note: str = "", reopen: bool = False
) -> Json:
    """Refuses with `task_not_found`, `ambiguous_task`, `task_not_pending` or `note_required`."""
    if status.lower() not in MOVES:
        statuses = "completed, failed, skipped, uncertain, running or reopen"
        raise ForgeError("invalid_params", f"a status is {statuses}, not {status!r}", "Give one of them.")
    if len(note) > _MAX_NOTE_CHARS:
        raise ForgeError("invalid_params", f"a note has at most {_MAX_NOTE_CHARS:,} characters", "Shorten it.")
    target, reopen = MOVES[status.lower()], reopen or status.lower() == "reopen"

    def move(found: Package, listed: TaskList) -> Json:
        if found.type == "overview":
            advice = "Read it with `forge-cli plan show`, or put it away with `forge-cli plan archive`."
            raise ForgeError("plan_not_executable", f"{found.name} is an overview, which has no tasks to run", advice)
        index = find_task(listed.tasks, task)
        listed.move(index, target, note, reopen, moment())
        return {"task": listing(listed.tasks)[index]}

    return edit(workspace, package, "update", move)


def snapshot(workspace: Workspace, package: str | None, state: str | None = None, current: str | None = None) -> Json:
    """Recount. `state` pauses or resumes the plan, and `current` is a task's id or says what is being done."""

    def restate(_: Package, listed: TaskList) -> Json:
        if current:
            named = (task.label for task in listed.tasks if task.id == current.replace("-", "."))
            listed.said_current, listed.said_state = next(named, one_line(current)), "running"
        listed.said_state = state or listed.said_state
        return {}

    return edit(workspace, package, "snapshot", restate)
