"""`draft`: from a lesson, a mined candidate or some turns to something that can be kept in one step."""

from dataclasses import replace

from forge.actions import distill, findings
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
    drafted, finding = prepare(workspace, found_id, turns, everywhere)
    drafted = replace(drafted, **{field: value for field, value in changes.items() if value})
    if keep:
        return commit(workspace, drafted, turns, evidence=source_turns(workspace, finding))
    shown = {"name": drafted.name, "kind": drafted.kind, "scope": drafted.scope, "description": drafted.description}
    if drafted.kind == "tool":
        return shown | {
            "toolName": drafted.tool_name,
            "toolPlugin": drafted.tool_plugin,
            "body": drafted.body,
            "text": drafted.body + "\n",
        }
    return shown | {"lesson": drafted.lesson or None, "body": drafted.body, "text": document.render(drafted)}


def prepare(
    workspace: Workspace, found_id: str | None, turns: list[int], everywhere: bool
) -> tuple[Draft, Json | None]:
    """The draft, and the lesson or candidate that it is from."""
    if not found_id:
        work = workspace.ask("turns/work", session=workspace.session, turns=turns)
        return _under_a_free_name(workspace, drafting.from_turns(work)), None
    query, row = findings.find(workspace.ask, found_id, findings.QUERIES, everywhere)
    if query == "lessons":
        drafted = replace(drafting.from_lesson(row), lesson=row["id"])
    else:
        drafted = replace(drafting.from_candidate(row), need=row["id"])
    return _under_a_free_name(workspace, drafted), row


def source_turns(workspace: Workspace, finding: Json | None) -> list[Json]:
    examples = finding["examples"] if finding else []
    sources = [distill.look_up(replace(workspace, session=each["session"]), [each["turn"]]) for each in examples]
    return [name for source in sources for name in source.names]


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
