"""`plan update` and `plan snapshot`."""

import re

from forge.actions.plans.recording import Recording, Summary, changing, save, timestamp
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.plans.markdown import one_line
from forge.plans.package import Package
from forge.plans.tasks import MOVES, find_task, listing

_MAX_NOTE_CHARS = 4000


def update(
    workspace: Workspace, package: str | None, task: str, status: str, note: str = "", reopen: bool = False
) -> Summary:
    """Refuses with `task_not_found`, `ambiguous_task`, `task_not_pending` or `note_required`."""
    if status.lower() not in MOVES:
        statuses = "completed, failed, skipped, uncertain, running or reopen"
        raise ForgeError("invalid_params", f"a status is {statuses}, not {status!r}", "Give one of them.")
    if len(note) > _MAX_NOTE_CHARS:
        raise ForgeError("invalid_params", f"a note has at most {_MAX_NOTE_CHARS:,} characters", "Shorten it.")
    target, reopen = MOVES[status.lower()], reopen or status.lower() == "reopen"

    def move(recording: Recording, found: Package) -> Summary:
        if found.type == "overview":
            advice = "Read it with `forge-cli plan show`, or put it away with `forge-cli plan archive`."
            raise ForgeError("plan_not_executable", f"{found.name} is an overview, which has no tasks to run", advice)
        listed = found.task_list
        index = find_task(listed.tasks, task)
        listed.move(index, target, note, reopen, timestamp())
        # A task that is started has no mark, so only LIVE_STATUS can say so.
        saved = save(recording, found, "update", add_live_status=target == "running")
        return saved | {"task": listing(listed.tasks)[index]}

    return changing(workspace, package, move)


def snapshot(
    workspace: Workspace, package: str | None, state: str | None = None, current: str | None = None
) -> Summary:
    """Recount. `state` pauses or resumes the plan, and `current` is a task's id or says what is being done."""

    def restate(recording: Recording, found: Package) -> Summary:
        listed = found.task_list
        if current:
            is_id = re.fullmatch(r"[#T]?\d[\d.-]*", current)
            listed.said_current = listed.tasks[find_task(listed.tasks, current)].label if is_id else one_line(current)
        listed.said_state = state or ("running" if current else listed.said_state)
        return save(recording, found, "snapshot", add_live_status=True)

    return changing(workspace, package, restate)
