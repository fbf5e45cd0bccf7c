"""How actions and the daemon share a folder of plans: the list of watched folders, and their locks.

The list has one small file for each folder. Only an action, which can read the folder itself, adds to it. It is kept
outside the log so that no event, appended or imported, can point the daemon at a file.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from forge.config.paths import Home
from forge.plans.folders import created_at, is_plan_folder, packages_in

_END = b"\0"  # A half-written entry could name a folder further up.


def follow(home: Home, folder: str) -> None:
    if folder not in followed(home):
        home.create()
        os.makedirs(home.plans, mode=0o700, exist_ok=True)
        with open(_entry(home, folder), "wb") as entry:
            entry.write(os.fsencode(folder) + _END)


def unfollow(home: Home, folder: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(_entry(home, folder))


def followed(home: Home) -> list[str]:
    folders = []
    for name in os.listdir(home.plans) if os.path.isdir(home.plans) else ():
        with suppress(OSError), open(os.path.join(home.plans, name), "rb") as entry:
            if (content := entry.read()).endswith(_END):
                folders.append(os.fsdecode(content.removesuffix(_END)))
    return folders


def _entry(home: Home, folder: str) -> str:
    from forge.events.model import digest  # `tasks` reads the list, and must not wait for msgspec.

    return os.path.join(home.plans, digest(folder))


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
    plan_folder = os.path.dirname(package)
    return plan_folder if is_plan_folder(plan_folder) and created_at(os.path.basename(package)) else package


def members(folder: str) -> list[str]:
    """The packages of a followed folder. It has none once a link has taken its place."""
    if os.path.realpath(folder) != folder:
        return []
    return packages_in(folder) if is_plan_folder(folder) else [folder] * os.path.isdir(folder)
