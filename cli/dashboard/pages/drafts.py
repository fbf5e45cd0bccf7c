"""A draft from a lesson, a candidate or a turn: editing it, and committing it."""

from dataclasses import replace
from typing import NamedTuple

from starlette.responses import Response

from forge.actions import draft
from forge.actions.skills.commit import commit
from forge.actions.skills.rules import Draft
from forge.actions.workspace import Workspace
from forge.cli.dashboard.visit import Visit, is_here
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json
from forge.events.model import TEAM_PROJECT
from forge.events.projects import project_of, remote_of


class Source(NamedTuple):
    drafted: Draft
    finding: Json | None
    turns: list[int]
    projects: list[str]  # where it may be kept, the likeliest first


def show(visit: Visit) -> Response:
    source = _source(visit)
    return _form(visit, source, source.drafted, next(iter(source.projects), ""))


def keep(visit: Visit) -> Response:
    project = visit.typed("project")
    edited = Draft(
        name=visit.typed("name").strip(),
        description=visit.typed("description").strip(),
        body=visit.typed("body").removesuffix("\n"),
        kind=visit.typed("kind"),
        scope="project" if project else "user",
        tool_name=visit.typed("tool_name").strip(),
        tool_plugin=visit.typed("tool_plugin").strip(),
    )
    source = Source(edited, None, [], [project] if project else [])
    try:
        source = _source(visit)
        done = _commit(visit, source, replace(edited, lesson=source.drafted.lesson, need=source.drafted.need), project)
    except ForgeError as error:
        return _form(visit, source, edited, project, error)
    if edited.kind == "tool":
        said = f"Put {edited.tool_name} in the ledger."
        return visit.redirect("/tool", said, name=edited.tool_name, project=project or visit.workspace.project)
    said = f"Committed to {', '.join(done['paths'])}"
    return visit.redirect("/skill", said, name=edited.name, project=project, warned=done["warnings"])


def _form(visit: Visit, source: Source, shown: Draft, project: str, error: ForgeError | None = None) -> Response:
    return visit.page("draft", 400 if error else 200, source=source, draft=shown, project=project, error=error)


def _source(visit: Visit) -> Source:
    workspace = replace(visit.workspace, session=visit.text("session") or None)
    turns = [] if visit.text("id") else [visit.number("turn") or 1]
    drafted, finding = draft.prepare(workspace, visit.text("id"), turns, visit.everywhere)
    if finding:
        projects = [*_this_project_if_found_in(workspace, finding), *finding["projects"]]
    else:
        projects = [workspace.ask("session", session=workspace.session)["project"] or workspace.project]
    if f"{TEAM_PROJECT}{remote_of(workspace.cwd)}" in projects:
        projects.insert(0, workspace.project)
    own = [project_of(project) for project in projects if not project.startswith(TEAM_PROJECT)]
    # The ledger is in the log, so a tool needs no folder.
    usable = (own or [workspace.project]) if drafted.kind == "tool" else filter(is_here, own)
    return Source(drafted, finding, turns, list(dict.fromkeys(usable)))


def _this_project_if_found_in(workspace: Workspace, finding: Json) -> list[str]:
    """Its sessions may name this project otherwise, by a remote or a deleted worktree, or name none."""
    if workspace.project in finding["projects"] or not finding["projects"]:
        return [workspace.project]
    query = "lessons" if "signature" in finding else "candidates"
    return [workspace.project for row in workspace.ask(query, id=finding["id"])[query] if row["projects"]]


def _commit(visit: Visit, source: Source, edited: Draft, project: str) -> Json:
    if project and project not in source.projects:
        raise ForgeError("invalid_params", f"this draft is not from {project}", "Choose where to keep it.")
    workspace = replace(visit.workspace_in(project), session=visit.text("session") or None)
    replacing = bool(visit.typed("replace"))
    if not replacing and _is_taken(workspace, edited):
        raise ForgeError("skill_exists", f"{edited.tool_name or edited.name} exists already")
    return commit(workspace, edited, source.turns, replacing, draft.source_turns(workspace, source.finding))


def _is_taken(workspace: Workspace, edited: Draft) -> bool:
    if edited.kind == "tool":
        return any(each["tool"] == edited.tool_name for each in workspace.ask("tools")["tools"])
    named = workspace.ask("skills", name=edited.name)["skills"]
    return any(each["scope"] == edited.scope and not each["retired"] for each in named)
