"""How actions and the daemon share a package: its lock, its folder, and what the log is told of it."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from forge.events.model import Data, digest
from forge.events.projects import project_of
from forge.projections.plans.package import STATUS, TASKS, Package, created_at, is_shelf, packages_in


@contextmanager
def held(folder: str, wait: bool = True) -> Iterator[None]:
    """Lock the folder itself, which leaves no file behind and holds between installations.

    Without `wait`, raises BlockingIOError if it is taken.
    """
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


def folder_to_follow(package: str) -> str:
    """The package's whole plan/ folder, or the package alone if it lies elsewhere."""
    shelf = os.path.dirname(package)
    return shelf if is_shelf(shelf) and created_at(os.path.basename(package)) else package


def members(folder: str) -> list[str]:
    """The packages of a followed folder. It has none once a link has taken its place."""
    if os.path.realpath(folder) != folder:
        return []
    return packages_in(folder) if is_shelf(folder) else [folder] * os.path.isdir(folder)


def base_of(package: str) -> str:
    """The folder that holds the package's tree."""
    shelf = os.path.dirname(package)
    return os.path.dirname(os.path.dirname(shelf)) if is_shelf(shelf) else shelf


def described(package: Package) -> Data:
    """What the log is told of a package."""
    texts = {TASKS: package.tasks_text, package.proposal_name: package.proposal}
    texts |= {STATUS: package.status_file} if package.status_file else {}
    return package.facts() | {
        "plan": digest(package.path),
        "project": project_of(base_of(package.path)),
        "files": {name: digest(text) for name, text in texts.items()},
        "tasks": [
            {"id": task.id, "text": task.text, "status": task.status, "note": task.note}
            for task in package.task_list.tasks
        ],
    }
