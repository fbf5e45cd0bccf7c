"""Where a project's HelloAGENTS tree and its packages lie. `tasks` and `brief` load this, so it imports little."""

import os
import re

from forge.config.paths import checkout_of, possible_tops

PLAN_FOLDERS = ("plan", "plans")
NAMES = (".helloagents", "helloagents")
_NAME = re.compile(r"([0-9]{4})([0-9]{2})([0-9]{2})([0-9]{2})([0-9]{2})_([^\n\ud800-\udfff]+)")  # a name in UTF-8


def plan_folders(folder: str) -> list[str]:
    """The plan/ folders of the nearest tree at or above `folder`."""
    for each in _up_to_the_project(folder):
        trees = [os.path.join(each, tree) for tree in NAMES]
        found = [path for tree in trees for name in PLAN_FOLDERS if os.path.isdir(path := os.path.join(tree, name))]
        # git keeps no empty plan/, so a tree whose plans are all archived has none.
        found = found or [os.path.join(tree, PLAN_FOLDERS[0]) for tree in trees if os.path.isdir(f"{tree}/archive")]
        if found:
            return list(dict.fromkeys(map(os.path.realpath, found)))
    return []


def first_plan_folder(folder: str) -> str:
    """Where it is to be made in a project that has none."""
    root = checkout_of(real := os.path.realpath(folder)) or real
    tree = next((tree for tree in NAMES if os.path.isdir(os.path.join(root, tree))), NAMES[-1])
    return os.path.realpath(os.path.join(root, tree, PLAN_FOLDERS[0]))


def _up_to_the_project(folder: str) -> list[str]:
    """The home folder is left out, since HelloAGENTS keeps its own settings in ~/.helloagents."""
    above = possible_tops(os.path.realpath(folder))
    return above[: above.index(top) + 1] if (top := checkout_of(above[0])) else above


def created_at(name: str) -> str | None:
    """The local time in a package's name."""
    found = _NAME.fullmatch(name)
    return "{}-{}-{}T{}:{}".format(*found.groups()) if found else None


def slug_of(name: str) -> str:
    found = _NAME.fullmatch(name)
    return found[6] if found else name


def is_plan_folder(folder: str) -> bool:
    """Whether it is a tree's plan/ folder."""
    return os.path.basename(folder) in PLAN_FOLDERS


def packages_in(folder: str) -> list[str]:
    """The newest first."""
    try:
        with os.scandir(folder) as entries:
            found = [each.path for each in entries if created_at(each.name) and each.is_dir(follow_symlinks=False)]
    except (FileNotFoundError, NotADirectoryError):
        return []
    return sorted(found, reverse=True)


def archive_path(path: str) -> str | None:
    """Where a package belongs once it is archived: under the month in its name."""
    folder, name = os.path.split(path)
    created = is_plan_folder(folder) and created_at(name)
    return os.path.join(os.path.dirname(folder), "archive", created[:7], name) if created else None


def base_of(package: str) -> str:
    """The folder that holds the package's tree."""
    plan_folder = os.path.dirname(package)
    return os.path.dirname(os.path.dirname(plan_folder)) if is_plan_folder(plan_folder) else plan_folder
