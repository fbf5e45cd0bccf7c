"""`draft`: from a lesson, a mined candidate or some turns to something that can be kept in one step."""

from dataclasses import replace

from forge.actions import distill
from forge.actions.skills import document, drafting
from forge.actions.skills.commit import commit
from forge.actions.skills.rules import Draft
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json
from forge.events.model import digest


def draft(
    workspace: Workspace,
    found_id: str | None,
    turns: list[int],
    keep: bool = False,
    everywhere: bool = False,
    **changes: str | None,
) -> Json:
    """`changes` replace fields of the draft, such as its name."""
    if bool(found_id) == bool(turns):
        raise ForgeError("invalid_params", "give either the id of a lesson or a candidate, or some turns")
    examples: list[Json] = []
    if not found_id:
        drafted = drafting.from_turns(workspace.ask("turns/work", session=workspace.session, turns=turns))
    elif lessons := _find(workspace, "lessons", found_id, everywhere):
        drafted, examples = replace(drafting.from_lesson(lessons[0]), lesson=found_id), lessons[0]["examples"]
    elif candidates := _find(workspace, "candidates", found_id, everywhere):
        drafted, examples = replace(drafting.from_candidate(candidates[0]), need=found_id), candidates[0]["examples"]
    else:
        message = f"no lesson or candidate has the id {found_id!r}"
        raise ForgeError("not_found", message, "See `forge-cli lessons` and `forge-cli candidates`.")
    drafted = replace(
        _under_a_free_name(workspace, drafted), **{field: value for field, value in changes.items() if value}
    )
    if keep:
        sources = [distill.look_up(replace(workspace, session=each["session"]), [each["turn"]]) for each in examples]
        return commit(workspace, drafted, turns, evidence=[name for source in sources for name in source.names])
    shown = {"name": drafted.name, "kind": drafted.kind, "scope": drafted.scope, "description": drafted.description}
    if drafted.kind == "tool":
        return shown | {
            "toolName": drafted.tool_name,
            "toolPlugin": drafted.tool_plugin,
            "body": drafted.body,
            "text": drafted.body + "\n",
        }
    return shown | {"lesson": drafted.lesson or None, "body": drafted.body, "text": document.render(drafted)}


def _under_a_free_name(workspace: Workspace, drafted: Draft) -> Draft:
    """A drafted name is short, so something else may have it, which a commit would replace."""
    if drafted.kind == "tool":
        holders = [each for each in workspace.ask("tools")["tools"] if each["tool"] == drafted.tool_name]
    else:
        holders = [each for each in workspace.ask("skills")["skills"] if each["name"] == drafted.name]
    if all(each["description"] == drafted.description for each in holders):
        return drafted
    suffix = digest(drafted.description)[:4]
    tool_name = drafted.tool_name and f"{drafted.tool_name}_{suffix}"
    return replace(drafted, name=f"{drafted.name}-{suffix}", tool_name=tool_name)


def _find(workspace: Workspace, query: str, found_id: str, everywhere: bool) -> list[Json]:
    """An id from a listing of every project works too."""
    found: list[Json] = [] if everywhere else workspace.ask(query, id=found_id)[query]
    return found or workspace.ask(query, id=found_id, all=True)[query]
