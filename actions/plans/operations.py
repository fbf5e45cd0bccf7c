"""The actions of `plan`. All may record what they find in the files, so all count as writing."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

from forge.actions.plans import places
from forge.actions.workspace import ReadingClient, Workspace
from forge.config.errors import UsageError
from forge.events.operation import Cli, Command, Group, Mcp, Tool, operation
from forge.plans import validation
from forge.plans.package import Package
from forge.plans.tasks import MOVES
from forge.projections.text import clipped

if TYPE_CHECKING:  # Each action loads only what it needs.
    from forge.actions.plans.archive import Archived
    from forge.actions.plans.reading import Scan
    from forge.actions.plans.recording import Summary
    from forge.projections.views.plans import History, PlanVersion

_MOST_TASKS, _MOST_CHARS = 50, 1000  # for an agent
_PACKAGE = Cli("the package's name or folder (default: the only or the current one)", "P", "--package", True)
Named = Annotated[str | None, _PACKAGE, Mcp("name")]
_MOVE = Mcp(shape=Literal["completed", "failed", "skipped", "running", "reopen"], required=True)


def _shortened(value: Any) -> Any:
    """A line of the file may be of any length, and the agent's context is not."""
    if isinstance(value, dict):
        return {key: _shortened(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_shortened(each) for each in value]
    return clipped(value, _MOST_CHARS) if isinstance(value, str) else value


_TOOL = Tool(
    "plan create",
    "A plan that outlasts compaction. create takes name and tasks; "
    "update takes task and status, and a note if failed or skipped.",
    trim=_shortened,
)


@operation(command="plan create", tool=_TOOL, writes=True, session="optional")
def create(
    workspace: Workspace,
    feature: Annotated[str, Cli("the feature's name", "P", "--package", "rest"), Mcp("name")],
    tasks: Annotated[Sequence[str], Cli("a task, given once for each", "TEXT", "--task"), Mcp()] = (),
    tasks_file: Annotated[str, Cli("tasks, one a line, with # headings for phases; - for stdin", "F")] = "",
    type: Annotated[Literal["implementation", "overview"], Cli("default implementation"), Mcp()] = "implementation",
    language: Annotated[Literal["en", "zh"] | None, Cli("default the tree's own, or en")] = None,
    summary: Annotated[str, Cli("the goal", "TEXT"), Mcp("note")] = "",
) -> "Summary":
    from forge.actions.files import read_text
    from forge.actions.plans.create import Draft, create

    made = create(workspace, Draft(feature, type, list(tasks), tasks_file and read_text(tasks_file), summary), language)
    return made | _shown(workspace, made["path"]) if workspace.through_mcp else made


@operation(command="plan update", tool="plan update", writes=True, session="optional")
def update(
    workspace: Workspace,
    words: Annotated[Sequence[str], Cli("[PACKAGE] TASK STATUS [NOTE]", word=True)] = (),
    package: Annotated[str | None, _PACKAGE._replace(word=False), Mcp("name")] = None,
    task: Annotated[Sequence[str] | int, Cli("the task", "TEXT"), Mcp(shape=str | int, required=True)] = (),
    status: Annotated[str, Cli("completed, failed, skipped, running or reopen", "S"), _MOVE] = "",
    note: Annotated[str, Cli("the result, or why it failed or was skipped", "TEXT"), Mcp()] = "",
    reopen: Annotated[bool, Cli("retry a failed or uncertain task")] = False,
) -> "Summary":
    from forge.actions.plans.update import update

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
    package: Annotated[str | None, _PACKAGE._replace(word=False)] = None,
    task: Annotated[Sequence[str], Cli("the task", "TEXT")] = (),
    note: Annotated[str, Cli("why", "TEXT")] = "",
) -> "Summary":
    return update(workspace, words, package, task, note=note, reopen=True)


@operation(command="plan snapshot", tool="plan snapshot", writes=True, session="optional")
def snapshot(
    workspace: Workspace,
    package: Named = None,
    status: Annotated[Literal["paused", "running"] | None, Cli("paused or running", "S")] = None,
    current: Annotated[str | None, Cli("the task in hand, or what is being done", "TEXT")] = None,
) -> "Summary":
    from forge.actions.plans.update import snapshot

    return snapshot(workspace, package, status, current)


@operation(command="plan archive", tool="plan archive", writes=True, session="optional")
def archive(
    workspace: Workspace,
    package: Named = None,
    status: Annotated[Literal["skipped", "completed"] | None, Cli("skipped, for a plan not run", "S"), Mcp()] = None,
    summary: Annotated[str, Cli("the text for the index and changelog", "TEXT"), Mcp("note")] = "",
    version: Annotated[str | None, Cli("the changelog's version", "V")] = None,
    category: Annotated[Literal["added", "fixed", "changed", "removed", "docs"] | None, Cli("its section")] = None,
    module: Annotated[str, Cli("the module that the changelog names", "M")] = "",
    force: Annotated[bool, Cli("although tasks are pending")] = False,
) -> "Archived":
    from forge.actions.plans.archive import Choices, archive

    return archive(workspace, package, Choices(status == "skipped", force, summary, version, category, module))


@operation(command="plan scan", tool="plan scan", writes=True, session="optional")
def scan(workspace: Workspace, package: Named = None) -> "Scan":
    from forge.actions.plans.reading import scan

    return scan(workspace, package)


@operation(command="plan validate", tool="plan validate", writes=True, session="optional")
def validate(workspace: Workspace, package: Named = None) -> validation.Validation:
    paths = places.candidates(workspace.cwd, package)
    if len(paths) > 1:
        from forge.actions.plans.reading import current_among

        paths = [current_among(workspace, paths)]
    result = validation.validate(Package(paths[0]))
    return result if workspace.through_mcp else result | {"ok": result["valid"]}


_COMMAND = Command("plan show", "keep a plan for long work, in a HelloAGENTS package", Group.LONG_WORK, True, True)


@operation(command=_COMMAND, tool="plan show", writes=True, session="optional")
def show(
    workspace: Workspace,
    package: Named = None,
    version: Annotated[int | None, Cli("a number from `plan history`", "V")] = None,
    at: Annotated[int | None, Cli("as it stood at this ISO time", reads="date")] = None,
) -> "Summary | PlanVersion":
    if version is None and at is None:
        return _shown(workspace, package)
    logged: PlanVersion = _recalled(workspace, "plan/show", package, version=version, at=at)
    return logged


def _shown(workspace: Workspace, package: str | None) -> "Summary":
    from forge.actions.plans import reading

    shown = reading.show(workspace, package)
    if workspace.through_mcp and len(tasks := shown["tasks"]) > _MOST_TASKS:  # The file has the rest.
        shown["tasks"] = [task for task in tasks if task["status"] not in ("completed", "skipped")][:_MOST_TASKS]
        shown["tasksLeftOut"] = len(tasks) - len(shown["tasks"])
    return shown


@operation(command="plan history", writes=True, session="optional")
def history(workspace: Workspace, package: Named = None) -> "History":
    versions: History = _recalled(workspace, "plan/history", package)
    return versions


def _recalled(workspace: Workspace, query: str, package: str | None, **params: object) -> Any:
    from forge.actions.plans.reading import recall

    return recall(workspace, workspace.changed(client=ReadingClient()).ask, query, package, **params)
