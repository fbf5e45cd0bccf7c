"""An action's dealings with the log."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NotRequired, TypedDict, TypeVar

import msgspec

from forge.actions.files import file_errors, replacing
from forge.actions.plans import places
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.types.plans import PlanTask
from forge.plans import watching
from forge.plans.header import json_with
from forge.plans.package import STATUS, TASKS, Package, encoded
from forge.plans.validation import Issue


def timestamp() -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S")


class Summary(TypedDict):
    success: bool
    name: str
    path: str
    title: str
    type: str
    state: str
    current: str | None
    progress: dict[str, int]
    issues: NotRequired[list[Issue]]  # after `create`
    task: NotRequired[PlanTask]  # after `update`
    added: NotRequired[list[PlanTask]]  # after `add`
    tasks: NotRequired[list[PlanTask]]
    tasksLeftOut: NotRequired[int]


Result = TypeVar("Result")


class Recording:
    """Making one reaches the daemon, so an action that cannot does not get as far as writing."""

    def __init__(self, workspace: Workspace, paths: list[str], writes: bool = True) -> None:
        self._workspace = workspace
        known = workspace.ask("plan/current", session=workspace.session, paths=paths)
        self._session, self._paused = known["session"], known["paused"]
        self.current: str | None = known["path"]
        if self._paused and writes:
            raise ForgeError("paused", "recording is paused; nothing was changed", "Run `forge-cli resume`.")

    def record(self, package: Package, cause: str | None = None, **more: object) -> None:
        """Without a cause, record the package as found, if the log does not have it so."""
        if self._paused or places.is_archived(package.path):
            return
        found = package.for_log() | {key: value for key, value in more.items() if value}
        if cause and self._session:
            found["session"] = self._session
        answer = self._workspace.ask("plan/change", found=found, cause=cause)
        if not answer["excluded"]:
            with file_errors():
                watching.follow(self._workspace.client.home, watching.folder_to_follow(package.path))
        if answer["event"]:
            self._workspace.decide([answer["event"]])


@contextmanager
def locked(plan_folder: str) -> Iterator[None]:
    with file_errors(), watching.held(plan_folder):
        yield


@contextmanager
def opened(workspace: Workspace, wanted: str | None, writes: bool = True) -> Iterator[tuple[Recording, Package]]:
    """The named, only or current package, locked, and with any hand edit recorded."""
    with file_errors():
        paths = places.matching(workspace.cwd, wanted)
    recording = Recording(workspace, paths, writes)
    path = places.chosen(paths, recording.current)
    if writes and places.is_archived(path):
        raise ForgeError("plan_archived", f"{path} is archived", "Create a new plan for further work.")
    with locked(os.path.dirname(path)):
        recording.record(package := Package(path))
        yield recording, package


def changing(workspace: Workspace, wanted: str | None, work: Callable[[Recording, Package], Result]) -> Result:
    """Work on a package, and once more after a failed write or when a person saved the file meanwhile."""
    try:
        with opened(workspace, wanted) as (recording, package):
            return work(recording, package)
    except ForgeError as error:
        if error.code not in ("io_error", "plan_changed"):
            raise
    with opened(workspace, wanted) as (recording, package):
        return work(recording, package)


def save(recording: Recording, package: Package, cause: str, add_live_status: bool) -> Summary:
    """Recount the package's edited task list, then log and write it."""
    listed = package.task_list
    facts = listed.restate(timestamp(), add_live_status)
    texts = {TASKS: listed.document.text()}
    if package.status_file:
        texts[STATUS] = json_with(package.status_file, facts)
    after = package.having(texts)
    if [task[:3] for task in after.task_list.tasks] != [task[:3] for task in listed.tasks]:
        advice = f"Close the comment or code fence that is open in {TASKS}."
        raise ForgeError("invalid_plan", "this change would alter how other tasks are read", advice)
    with rewriting(package, {Path(package.path, name): text for name, text in texts.items()}):
        recording.record(after, cause, droppedRows=listed.dropped_rows)
    return summary(after)


@contextmanager
def rewriting(package: Package, texts: dict[Path, str]) -> Iterator[None]:
    """Replace files after the block, unless a person, who takes no lock, has saved tasks.md since it was read."""
    with replacing({path: encoded(path, text) for path, text in texts.items()}):
        yield
        if Package(package.path).text(TASKS) != package.tasks_text:
            raise ForgeError("plan_changed", f"{TASKS} was saved by someone else meanwhile", "Try again.")


def summary(package: Package) -> Summary:
    return msgspec.convert(
        {"success": True, "name": package.name, **package.facts(), "progress": package.task_list.progress}, Summary
    )
