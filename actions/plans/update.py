"""`plan add`, `plan update` and `plan snapshot`."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal

from forge.actions.plans.places import PACKAGE, Named
from forge.actions.plans.recording import Recording, Summary, changing, save, timestamp
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError, UsageError
from forge.events.operation import Cli, Mcp, operation
from forge.plans.markdown import one_line
from forge.plans.package import Package
from forge.plans.task_list import TaskList
from forge.plans.tasks import MOVES, find_task, listing

_MAX_NOTE_CHARS = 4000
_MOVE = Mcp(shape=Literal["completed", "failed", "skipped", "running", "reopen"], required=True)


@operation(command="plan update", tool="plan update", writes=True, session="optional")
def update_from_words(
    workspace: Workspace,
    words: Annotated[Sequence[str], Cli("[PACKAGE] TASK STATUS [NOTE]", word=True)] = (),
    package: Annotated[str | None, PACKAGE._replace(word=False), Mcp("name")] = None,
    task: Annotated[Sequence[str] | int, Cli("the task", "TEXT"), Mcp(shape=str | int, required=True)] = (),
    status: Annotated[str, Cli("completed, failed, skipped, running or reopen", "S"), _MOVE] = "",
    note: Annotated[str, Cli("the result, or why it failed or was skipped", "TEXT"), Mcp()] = "",
    reopen: Annotated[bool, Cli("make the task pending again")] = False,
) -> Summary:
    tasks = [str(task)] if isinstance(task, str | int) else list(task)
    if not status:
        # The status is the word that tells the package and the task from the note.
        place = next((at for at in range(0 if tasks else 1, len(words)) if words[at].lower() in MOVES), None)
        if place is not None and not (note and words[place + 1 :]):
            words, status, note = words[:place], words[place], note or " ".join(words[place + 1 :])
    named = [*([package] if package else []), *words, *tasks]
    if not (status or reopen) or not (words or tasks) or len(named) > 2 or len(tasks) > 1:
        statuses = "completed, failed, skipped, running or reopen"
        raise UsageError(f"give [PACKAGE] TASK STATUS [NOTE], where STATUS is {statuses}")
    return update(workspace, named[0] if len(named) == 2 else None, named[-1], status or "pending", note, reopen)


@operation(command="plan reopen", writes=True, session="optional")
def reopen(
    workspace: Workspace,
    words: Annotated[Sequence[str], Cli("[PACKAGE] TASK", word=True)] = (),
    package: Annotated[str | None, PACKAGE._replace(word=False)] = None,
    task: Annotated[Sequence[str], Cli("the task", "TEXT")] = (),
    note: Annotated[str, Cli("why", "TEXT")] = "",
) -> Summary:
    return update_from_words(workspace, words, package, task, note=note, reopen=True)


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
        listed = _tasks_of(found)
        index = find_task(listed.tasks, task)
        listed.move(index, target, note, reopen, timestamp())
        # A task that is started has no mark, so only LIVE_STATUS can say so.
        saved = save(recording, found, "update", add_live_status=target == "running")
        return saved | {"task": listing(listed.tasks)[index]}

    return changing(workspace, package, move)


@operation(command="plan add", tool="plan add", writes=True, session="optional")
def add(
    workspace: Workspace,
    words: Annotated[Sequence[str], Cli("[PACKAGE] TEXT", word=True)] = (),
    package: Annotated[str | None, PACKAGE._replace(word=False), Mcp("name")] = None,
    tasks: Annotated[Sequence[str], Cli("a task, given once for each", "TEXT", "--task"), Mcp()] = (),
    after: Annotated[str | None, Cli("the task to follow (default: the last)", "TASK")] = None,
    task: Annotated[str, Mcp()] = "",
) -> Summary:
    given, tasks = [*([package] if package else []), *words], [*tasks, *filter(None, [task])]
    texts = list(tasks) or list(words[-1:])
    named = given if tasks else given[:-1]
    if not texts or len(named) > 1:
        if workspace.through_mcp:
            raise UsageError("give the `tasks` to add")
        raise UsageError(
            "give the task to add: [PACKAGE] TEXT", "Put the text in quotes, or give --task once for each."
        )

    def extend(recording: Recording, found: Package) -> Summary:
        listed = _tasks_of(found)
        added = listed.add(texts, None if after is None else find_task(listed.tasks, after), timestamp())
        shown = listing(listed.tasks)
        return save(recording, found, "update", add_live_status=False) | {"added": [shown[index] for index in added]}

    return changing(workspace, named[0] if named else None, extend)


def _tasks_of(found: Package) -> TaskList:
    if found.type == "overview":
        advice = "Read it with `forge-cli plan show`, or put it away with `forge-cli plan archive`."
        raise ForgeError("plan_not_executable", f"{found.name} is an overview, which has no tasks to run", advice)
    return found.task_list


@operation(command="plan snapshot", tool="plan snapshot", writes=True, session="optional")
def snapshot(
    workspace: Workspace,
    package: Named = None,
    status: Annotated[Literal["paused", "running"] | None, Cli("paused or running", "S")] = None,
    current: Annotated[str | None, Cli("the task in hand, or what is being done", "TEXT")] = None,
) -> Summary:
    """Recount. `status` pauses or resumes the plan, and `current` is a task's id or says what is being done."""

    def restate(recording: Recording, found: Package) -> Summary:
        listed = found.task_list
        if current:
            is_id = re.fullmatch(r"[#T]?\d[\d.-]*", current)
            listed.said_current = listed.tasks[find_task(listed.tasks, current)].label if is_id else one_line(current)
        listed.said_state = status or ("running" if current else listed.said_state)
        return save(recording, found, "snapshot", add_live_status=True)

    return changing(workspace, package, restate)
