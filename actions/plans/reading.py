"""`plan scan`, `show` and `history`. Where the daemon can be had, they record what they find."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from forge.actions.files import file_errors
from forge.actions.plans import places
from forge.actions.plans.places import Named
from forge.actions.plans.recording import Recording, Summary, locked, opened, summary
from forge.actions.workspace import ReadingClient, Workspace
from forge.config.errors import ForgeError
from forge.events.operation import Cli, Command, Group, operation
from forge.plans.folders import created_at, is_plan_folder, packages_in
from forge.plans.package import Package
from forge.plans.tasks import listing

if TYPE_CHECKING:
    from forge.projections.queries.plans import History, PlanVersion

_MOST_TASKS = 50  # for an agent


class Scanned(TypedDict, total=False):
    """One that cannot be read has a `problem` in place of its title, state and progress."""

    name: str
    path: str
    created: str | None
    current: bool
    type: str
    title: str
    state: str
    progress: dict[str, int]
    problem: str


class Scan(TypedDict):
    packages: list[Scanned]
    leftovers: list[str]


@operation(command="plan scan", tool="plan scan", writes=True, session="optional")
def scan(workspace: Workspace, package: Named = None) -> Scan:
    """`package` is the current package, which is no leftover, or a folder to scan."""
    with file_errors():
        paths, current = _scanned(workspace.cwd, package)
    recording = None
    with suppress(ForgeError):
        recording = Recording(workspace, paths, writes=False) if paths else None
    current = current or (recording.current if recording else None)
    listed = [_entry(recording, path) | {"current": path == current} for path in paths]
    return {"packages": listed, "leftovers": [each["name"] for each in listed if not each["current"]]}


def _scanned(folder: str, wanted: str | None) -> tuple[list[str], str | None]:
    if not wanted:
        return places.packages(folder), None
    path = places.chosen(places.matching(folder, wanted))
    if created_at(os.path.basename(path)):
        return packages_in(os.path.dirname(path)), path
    return packages_in(path) if is_plan_folder(path) else packages_in(path) or places.packages(path), None


def _entry(recording: Recording | None, path: str) -> Scanned:
    package = Package(path)
    entry: Scanned = {"name": package.name, "path": path, "created": created_at(package.name)}
    try:
        with locked(os.path.dirname(path)):
            entry |= {"title": package.title, "state": package.task_list.state, "progress": package.task_list.progress}
            if recording:
                recording.record(package)
    except ForgeError as error:
        entry["problem"] = error.message
    return entry | {"type": package.type}


_COMMAND = Command("plan show", "keep a plan for long work, in a HelloAGENTS package", Group.LONG_WORK, True, True)


@operation(command=_COMMAND, tool="plan show", writes=True, session="optional")
def show(
    workspace: Workspace,
    package: Named = None,
    version: Annotated[int | None, Cli("a number from `plan history`", "V")] = None,
    at: Annotated[int | None, Cli("as it stood at this ISO time", reads="date")] = None,
) -> "Summary | PlanVersion":
    if version is not None or at is not None:
        logged: PlanVersion = _recall(workspace, "plan/show", package, version=version, at=at)
        return logged
    return as_it_is(workspace, package)


def as_it_is(workspace: Workspace, wanted: str | None) -> Summary:
    """From the files, so it also works for a package that the log may not hold."""
    package = _caught_up(workspace, wanted)
    shown = summary(package) | {"tasks": (tasks := listing(package.task_list.tasks))}
    if workspace.through_mcp and len(tasks) > _MOST_TASKS:  # The file has the rest.
        shown["tasks"] = [task for task in tasks if task["status"] not in ("completed", "skipped")][:_MOST_TASKS]
        shown["tasksLeftOut"] = len(tasks) - len(shown["tasks"])
    return shown


@operation(command="plan history", writes=True, session="optional")
def history(workspace: Workspace, package: Named = None) -> "History":
    versions: History = _recall(workspace, "plan/history", package)
    return versions


def _recall(workspace: Workspace, query: str, wanted: str | None, **params: object) -> Any:
    """Ask the log about a package, which may be gone."""
    try:
        wanted = _caught_up(workspace, wanted).path
    except ForgeError as error:
        if error.code == "ambiguous_plan":
            raise
        if wanted and os.sep in wanted:
            wanted = os.path.realpath(os.path.join(workspace.cwd, wanted))
    return workspace.changed(client=ReadingClient()).ask(query, package=wanted, **params)


def _caught_up(workspace: Workspace, wanted: str | None) -> Package:
    with suppress(ForgeError), opened(workspace, wanted, writes=False) as (_, package):
        return package
    # Without the daemon the files can still be read. Any other trouble shows again here.
    return Package(places.chosen(places.matching(workspace.cwd, wanted)))
