"""Takes up a tree that forge has not met, so that `tasks` and the brief know its plans without a `plan` command."""

import os
from contextlib import suppress

from forge.config.errors import ForgeError
from forge.config.paths import Home
from forge.plans import folders, watching


def adopt(folder: str) -> None:
    """It is done in passing, so any trouble is left for a `plan` command to report."""
    with suppress(ForgeError, OSError):
        plan_folders = folders.plan_folders(folder)
        # A link could lead to any folder, and nobody has asked for that one.
        if all(os.path.basename(os.path.dirname(plan_folder)) in folders.NAMES for plan_folder in plan_folders):
            for plan_folder in plan_folders:
                if plan_folder not in watching.followed(Home()):
                    _record(folder, plan_folder)


def _record(folder: str, plan_folder: str) -> None:
    from forge.actions.plans.reading import scan
    from forge.actions.workspace import Workspace

    workspace = Workspace(folder)
    if not workspace.settings.excludes(plan_folder):
        with workspace.client:
            scan(workspace)
        # Also without a package: HelloAGENTS itself may make one in the middle of a session.
        watching.follow(workspace.client.home, plan_folder)
