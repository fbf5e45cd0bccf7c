"""`plan scan`, `show` and `history`. Where the daemon can be had, they record what they find."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import TypedDict

from forge.actions.files import file_errors
from forge.actions.plans import places
from forge.actions.plans.recording import Recording, Summary, locked, opened, summary
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json
from forge.plans.folders import created_at, is_plan_folder, packages_in
from forge.plans.package import Package
from forge.plans.tasks import listing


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


def scan(workspace: Workspace, wanted: str | None = None) -> Scan:
    """`wanted` is the current package, which is no leftover, or a folder to scan."""
    with file_errors():
        paths, current = _scanned(workspace.cwd, wanted)
    recording = None
    with suppress(ForgeError):
        recording = Recording(workspace, paths, writes=False) if paths else None
    current = current or (recording.current if recording else None)
    listed = [_entry(recording, path) | {"current": path == current} for path in paths]
    return {"packages": listed, "leftovers": [each["name"] for each in listed if not each["current"]]}


def _scanned(folder: str, wanted: str | None) -> tuple[list[str], str | None]:
    if not wanted:
        return places.packages(folder), None
    path = places.chosen(places.candidates(folder, wanted))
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


def show(workspace: Workspace, wanted: str | None) -> Summary:
    """From the files, so it also works for a package that the log may not hold."""
    package = _caught_up(workspace, wanted)
    return summary(package) | {"tasks": listing(package.task_list.tasks)}


def recall(workspace: Workspace, ask: Callable[..., Json], query: str, wanted: str | None, **params: object) -> Json:
    """Ask the log about a package, which may be gone."""
    try:
        wanted = _caught_up(workspace, wanted).path
    except ForgeError as error:
        if error.code == "ambiguous_plan":
            raise
        if wanted and os.sep in wanted:
            wanted = os.path.realpath(os.path.join(workspace.cwd, wanted))
    return ask(query, package=wanted, **params)


def current_among(workspace: Workspace, paths: list[str]) -> str:
    """Only a choice between several packages needs the daemon."""
    with suppress(ForgeError):
        if len(paths) > 1:
            return places.chosen(paths, Recording(workspace, paths, writes=False).current)
    return places.chosen(paths)


def _caught_up(workspace: Workspace, wanted: str | None) -> Package:
    with suppress(ForgeError), opened(workspace, wanted, writes=False) as (_, package):
        return package
    # Without the daemon the files can still be read. Any other trouble shows again here.
    return Package(places.chosen(places.candidates(workspace.cwd, wanted)))
