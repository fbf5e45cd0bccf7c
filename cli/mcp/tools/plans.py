from typing import Any, Literal

from forge.actions.plans import places, reading
from forge.actions.plans.archive import Choices, archive
from forge.actions.plans.create import Draft, create
from forge.actions.plans.update import snapshot, update
from forge.actions.workspace import Workspace
from forge.cli.mcp.tool import InSession, Tool, never
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json
from forge.plans.package import Package
from forge.plans.validation import validate
from forge.projections.text import clipped

_MOST_TASKS = 50
_MOST_CHARS = 1000


class Plan(InSession, kw_only=True):
    action: Literal["create", "update", "show", "snapshot", "archive", "scan", "validate"]
    name: str = ""
    tasks: list[str] = []
    type: Literal["implementation", "overview"] | None = None
    task: str | int = ""
    status: Literal["completed", "failed", "skipped", "running", "reopen"] | None = None
    note: str = ""


def _plan(workspace: Workspace, given: Plan) -> Json:
    name = given.name or None
    if given.action == "create":
        made = create(workspace, Draft(given.name, given.type or "implementation", given.tasks, summary=given.note))
        return made | _tasks(workspace, made["path"])
    if given.action == "update":
        if given.task == "" or not given.status:
            raise ForgeError("invalid_params", "update needs `task` and `status`", "Give both.")
        return update(workspace, name, str(given.task), given.status, given.note)
    if given.action == "snapshot":
        return snapshot(workspace, name)
    if given.action == "archive":
        return archive(workspace, name, Choices(skipped=given.status == "skipped", summary=given.note))
    if given.action == "validate":
        return validate(Package(reading.current_among(workspace, places.candidates(workspace.cwd, name))))
    return reading.scan(workspace, name) if given.action == "scan" else _tasks(workspace, name)


def _tasks(workspace: Workspace, name: str | None) -> Json:
    """A long plan gives only its first open tasks; the file has the rest."""
    shown = reading.show(workspace, name)
    if len(tasks := shown["tasks"]) > _MOST_TASKS:
        shown["tasks"] = [task for task in tasks if task["status"] not in ("completed", "skipped")][:_MOST_TASKS]
        shown["tasksLeftOut"] = len(tasks) - len(shown["tasks"])
    return shown


def _shortened(value: Any) -> Any:
    """A line of the file may be of any length, and the agent's context is not."""
    if isinstance(value, dict):
        return {key: _shortened(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_shortened(each) for each in value]
    return clipped(value, _MOST_CHARS) if isinstance(value, str) else value


TOOLS = {
    "plan": Tool(
        "A plan that outlasts compaction. create takes name and tasks; "
        "update takes task and status, and a note if failed or skipped.",
        Plan,
        lambda workspace, given: _shortened(_plan(workspace, given)),
        writes=True,
        needs_session=never,
    )
}
