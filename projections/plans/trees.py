"""Finds a project's HelloAGENTS tree. `tasks` and `brief` load this, so it needs only os.path."""

import os

SHELVES = ("plan", "plans")
NAMES = (".helloagents", "helloagents")


def shelves(folder: str) -> list[str]:
    """The plan/ folders of the nearest tree at or above `folder`."""
    for each in _up_to_the_project(folder):
        trees = [os.path.join(each, tree) for tree in NAMES]
        found = [path for tree in trees for shelf in SHELVES if os.path.isdir(path := os.path.join(tree, shelf))]
        # git keeps no empty plan/, so a tree whose plans are all archived has none.
        found = found or [os.path.join(tree, SHELVES[0]) for tree in trees if os.path.isdir(f"{tree}/archive")]
        if found:
            return list(dict.fromkeys(map(os.path.realpath, found)))
    return []


def first_shelf(folder: str) -> str:
    """Where it is to be made in a project that has none."""
    above = _up_to_the_project(folder)
    root = above[-1] if os.path.exists(os.path.join(above[-1], ".git")) else above[0]
    tree = next((tree for tree in NAMES if os.path.isdir(os.path.join(root, tree))), NAMES[-1])
    return os.path.realpath(os.path.join(root, tree, SHELVES[0]))


def _up_to_the_project(folder: str) -> list[str]:
    """The home folder is left out, since HelloAGENTS keeps its own settings in ~/.helloagents."""
    above, home = [os.path.realpath(folder)], os.path.realpath(os.path.expanduser("~"))
    while not os.path.exists(os.path.join(above[-1], ".git")) and os.path.dirname(above[-1]) not in (above[-1], home):
        above.append(os.path.dirname(above[-1]))
    return above
