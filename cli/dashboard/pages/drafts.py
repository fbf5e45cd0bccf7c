"""A draft from a finding or a turn: editing it, and committing it."""

from starlette.responses import Response

from forge.actions import draft
from forge.actions.draft import Source
from forge.actions.skills.commit import Committed
from forge.actions.skills.rules import Draft
from forge.actions.workspace import Workspace
from forge.cli.dashboard.visit import Visit
from forge.config.errors import ForgeError

_UNCHOSEN = "-"  # The empty choice is all of the user's projects.


def show(visit: Visit) -> Response:
    source = _source(visit)
    return _form(visit, source, source.drafted, "" if source.drafted.scope == "user" else source.project or _UNCHOSEN)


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
    source = Source(edited, None, [], [project] if project not in ("", _UNCHOSEN) else [])
    try:
        source = _source(visit)
        done = _commit(visit, source, edited, project)
    except ForgeError as error:
        return _form(visit, source, edited, project, error)
    if edited.kind == "tool":
        said = f"Put {edited.tool_name} in the ledger."
        return visit.redirect("/tool", said, name=edited.tool_name, project=project or visit.workspace.project)
    said = f"Committed to {', '.join(done['paths'])}"
    return visit.redirect("/skill", said, name=edited.name, project=project, warned=done["warnings"])


def _form(visit: Visit, source: Source, shown: Draft, project: str, error: ForgeError | None = None) -> Response:
    status, target = 400 if error else 200, _target(shown, project)
    return visit.page("draft", status, source=source, draft=shown, project=project, target=target, error=error)


def _target(edited: Draft, project: str) -> str:
    """What a commit would replace. A tick holds for that alone."""
    return f"{project}/{edited.tool_name or edited.name}"


def _workspace(visit: Visit) -> Workspace:
    return visit.workspace.changed(session=visit.text("session") or None)


def _source(visit: Visit) -> Source:
    turns = [] if visit.text("id") else [visit.number("turn") or 1]
    return draft.prepare(_workspace(visit), visit.text("id"), turns, visit.everywhere)


def _commit(visit: Visit, source: Source, edited: Draft, project: str) -> Committed:
    if project == _UNCHOSEN:
        raise ForgeError("project_gone", "its project is not a folder on this machine", "Choose where to keep it.")
    if project and project not in (source.projects or [visit.workspace.project]):
        raise ForgeError("invalid_params", f"this draft cannot be kept in {project}", "Choose where to keep it.")
    replacing = visit.typed("replace") == _target(edited, project)
    edits = source.drafted.edits and edited.name == source.drafted.name
    if not (replacing or edits) and _is_taken(visit.workspace_in(project), edited):
        raise ForgeError("skill_exists", f"{edited.tool_name or edited.name} exists already")
    return draft.keep(_workspace(visit), source, edited, project, replacing)


def _is_taken(workspace: Workspace, edited: Draft) -> bool:
    if edited.kind == "tool":
        return any(each["tool"] == edited.tool_name for each in workspace.ask("tools")["tools"])
    named = workspace.ask("skills", name=edited.name)["skills"]
    return any(each["scope"] == edited.scope and not each["retired"] for each in named)
