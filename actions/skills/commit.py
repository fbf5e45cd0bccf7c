"""`commit`: a skill for the hosts, or a tool candidate for the ledger."""

from collections.abc import Sequence
from typing import Annotated, Literal, Required, TypedDict

from forge.actions import distill, findings
from forge.actions.files import read_text
from forge.actions.skills import document, duplicates, mirror, rules
from forge.actions.skills.publish import publish
from forge.actions.skills.rules import Draft
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError, UsageError
from forge.events.client.shapes import Json, NewEvent
from forge.events.model import Positive
from forge.events.operation import Cli, Command, Group, Mcp, Tool, operation


class Committed(TypedDict, total=False):
    name: Required[str]
    kind: Required[str]
    session: Required[str | None]
    turns: Required[list[int]]
    warnings: Required[list[str]]
    path: Required[str]
    tool: str  # A tool has this, and a skill the rest.
    paths: list[str]
    version: int
    mirror: str


@operation(
    command=Command("commit", "save a skill for your agents, or propose a tool", Group.KEEPING),
    tool=Tool(
        "skill_commit",
        "Save a skill for later sessions. A workflow needs two numbered steps and a command; "
        "kind tool proposes toolName in toolPlugin to the ledger instead.",
    ),
    writes=True,
    session="turns",
)
def written(
    workspace: Workspace,
    name: Annotated[str, Cli("lower-case words joined by hyphens", word=True), Mcp(hint="lower-case-with-hyphens")],
    description: Annotated[
        str | None,
        Cli("when the skill applies (default: from the file's front matter)", "D"),
        Mcp(hint="When to use the skill", required=True, shape=str),
    ] = None,
    body: Annotated[str, Mcp(required=True)] = "",
    body_file: Annotated[str | None, Cli("the Markdown body; - for stdin", "F", required=True)] = None,
    kind: Annotated[Literal["guidance", "workflow", "tool"], Cli("default: guidance"), Mcp()] = "guidance",
    scope: Annotated[Literal["user", "project"], Cli("default: user"), Mcp()] = "user",
    turns: Annotated[
        Sequence[Positive],
        Cli("its source turns, which count as distilled"),
        Mcp(hint="Source turns; they are not offered again"),
    ] = (),
    tool_name: Annotated[str, Cli("for a tool: its name", "T"), Mcp()] = "",
    tool_plugin: Annotated[str, Cli("for a tool: the plugin to build it in", "P"), Mcp()] = "",
    lesson: Annotated[str, Cli("the error that it should prevent, for `skills stats`", "ID"), Mcp()] = "",
    force: Annotated[bool, Cli("overwrite a skill that was edited by hand or is not forge's")] = False,
) -> Committed:
    if body_file is not None:  # An edited draft is a whole SKILL.md, with its description.
        described, body = document.parts(read_text(body_file))
        description = (described or None) if description is None else description
    if description is None:
        raise UsageError("give --description, or a file with front matter")
    draft = Draft(name, description, body, kind, scope, tool_name, tool_plugin, lesson)
    return commit(workspace, draft, list(turns), force)


def commit(
    workspace: Workspace, draft: Draft, turn_numbers: list[int], force: bool = False, evidence: Sequence[Json] = ()
) -> Committed:
    """`evidence` names further source turns, in any session, which are not marked as distilled."""
    settings = workspace.settings
    rules.check(draft, settings.max_text_chars - document.FRONT_MATTER_CHARS)
    sources = [findings.find(workspace, each) for each in [*draft.lesson.split(), *draft.need.split()]]
    if any(each.draft and each.draft.kind == "tool" and each.id != draft.need for each in sources):
        raise ForgeError("not_found", f"no lesson has the id {draft.lesson!r}", "See `forge-cli lessons --all`.")
    seen = [event for each in sources for event in findings.seen(workspace, each)]
    turns = distill.look_up(workspace, turn_numbers)
    result = Committed(
        name=draft.name,
        path="",
        kind=draft.kind,
        session=turns.session,
        turns=[*turns.numbers],
        warnings=turns.warnings(),
    )
    if draft.kind == "tool":
        _propose(workspace, draft, turns, evidence, seen)
        return {**result, "tool": draft.tool_name}

    unseen = rules.unseen_tools(draft.body, workspace.ask("tools/seen")["names"])
    result["warnings"] += [f"no host was seen to have the tool {name}" for name in unseen]
    similar = duplicates.near_duplicates(draft, workspace.cwd)
    result["warnings"] += [f"the skill {name} is a near-duplicate; consider improving that one" for name in similar]
    version = {
        "name": draft.name,
        "project": workspace.project if draft.scope == "project" else None,
        "cause": "commit",
        "kind": draft.kind,
        "description": draft.description,
        "content": document.render(draft),
        "turns": [*turns.names, *evidence],
        "lessons": [each.id for each in sources],
    }
    published = publish(workspace, version, [*turns.distilled(), *seen], force)
    state, warning = mirror.check(settings.mirror_check_script)
    result["warnings"] += published["warnings"] + ([warning] if warning else [])
    return {**result, **published, "warnings": result["warnings"], "mirror": state}


def _propose(
    workspace: Workspace, draft: Draft, turns: distill.Turns, evidence: Sequence[Json], seen: list[NewEvent]
) -> None:
    change = {
        "project": workspace.project,
        "tool": draft.tool_name,
        "plugin": draft.tool_plugin,
        "skill": draft.name,
        "description": draft.description,
        "why": draft.body.strip(),
        "turns": [*turns.names, *evidence],
    } | ({"need": draft.need} if draft.need else {})
    workspace.decide([{"type": "tool-candidate/change", "data": change}, *turns.distilled(), *seen])
