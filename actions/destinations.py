"""The projects in which a draft may be kept: those that it comes from, wherever forge is run."""

import os
from pathlib import Path

from forge.actions.workspace import Workspace
from forge.events.model import TEAM_PROJECT
from forge.events.projects import git_folder, project_of, remote_of


def projects_for(workspace: Workspace, recorded: list[str]) -> list[str]:
    """From the projects as sessions name them. The current one comes first, and stands in where they name none."""
    here = workspace.project
    known = dict.fromkeys(_as_known_here(workspace, project) for project in recorded or [here])
    usable = [each for each in known if is_usable(workspace, each)]
    return sorted(usable, key=lambda each: each != here)


def is_usable(workspace: Workspace, project: str) -> bool:
    """A project may also be a folder that is gone, a bare repository, or the name of a remote."""
    is_folder = os.path.isabs(project) and os.path.isdir(project)
    return is_folder and (project == workspace.project or not os.path.isfile(os.path.join(project, "HEAD")))


def workspace_in(workspace: Workspace, project: str | None) -> Workspace:
    """In its own project, a caller stays in its worktree."""
    return workspace.changed(cwd=project) if project and project != workspace.project else workspace


def _as_known_here(workspace: Workspace, project: str) -> str:
    if project.removeprefix(TEAM_PROJECT) == remote_of(workspace.cwd):
        return workspace.project
    if os.path.isabs(project) and not os.path.isdir(project):
        # A deleted worktree belongs to the repository above it.
        above = str(next(filter(os.path.isdir, Path(project).parents)))
        return project_of(above) if git_folder(above) else project
    return project_of(project)
