"""How actions and the daemon share a package: a lock, and the list of folders that the daemon may read.

Only an action, which can read the folder itself, adds to that list. It is kept outside the log so that no event,
appended or imported, can point the daemon at a file.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from forge.config.paths import Home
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


def register(home: Home) -> Path:
    return Path(home.root, "plans")


def follow(home: Home, package: str) -> None:
    """Follow the package's whole plan/ folder, or the package alone if it lies elsewhere."""
    shelf = os.path.dirname(package)
    folder = shelf if is_shelf(shelf) and created_at(os.path.basename(package)) else package
    entry = register(home) / digest(folder)
    if not entry.exists() or entry.read_bytes() != os.fsencode(folder):
        entry.parent.mkdir(mode=0o700, exist_ok=True)
        entry.write_bytes(os.fsencode(folder))


def unfollow(home: Home, folder: str) -> None:
    (register(home) / digest(folder)).unlink(missing_ok=True)


def followed(home: Home) -> list[str]:
    folders = []
    for entry in register(home).glob("*"):
        with suppress(OSError):
            if digest(folder := os.fsdecode(entry.read_bytes())) == entry.name:
                folders.append(folder)
    return folders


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
