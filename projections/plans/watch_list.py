"""The folders of plans that the daemon may read, one small file for each.

Only an action, which can read the folder itself, adds to the list. It is kept outside the log so that no event,
appended or imported, can point the daemon at a file.
"""

import os
from contextlib import suppress

from forge.config.paths import Home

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
