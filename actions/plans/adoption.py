"""Takes up a tree that forge has not met, so that `tasks` and the brief know its plans without a `plan` command."""

import os
from contextlib import suppress

from forge.config.errors import ForgeError
from forge.config.paths import Home
from forge.projections.plans import trees, watch_list


def adopt(folder: str) -> None:
    """It is done in passing, so any trouble is left for a `plan` command to report."""
    with suppress(ForgeError, OSError):
        shelves = trees.shelves(folder)
        # A link could lead to any folder, and nobody has asked for that one.
        if all(os.path.basename(os.path.dirname(shelf)) in trees.NAMES for shelf in shelves):
            for shelf in shelves:
                if shelf not in watch_list.followed(Home()):
                    _record(folder, shelf)


def _record(folder: str, shelf: str) -> None:
    from forge.actions.plans.reading import scan
    from forge.actions.workspace import Workspace

    workspace = Workspace(folder)
    if not workspace.settings.excludes(shelf):
        with workspace.client:
            scan(workspace)
        # Also without a package: HelloAGENTS itself may make one in the middle of a session.
        watch_list.follow(workspace.client.home, shelf)
