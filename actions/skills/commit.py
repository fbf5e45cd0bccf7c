"""`commit`: a skill for the hosts, or a tool candidate for the ledger."""

from collections.abc import Sequence
from typing import Annotated, Literal, Required, TypedDict

from forge.actions import distill, findings
from forge.actions.files import read_text
from forge.actions.skills import document, duplicates, installed, mirror, revising, rules, scripts
from forge.actions.skills.publish import publish
from forge.actions.skills.rules import Draft
from forge.actions.skills.versions import NewVersion, files_of
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError, UsageError
from forge.events.client.shapes import Json, NewEvent
from forge.events.model import Positive
from forge.events.operation import Cli, Command, Group, Mcp, Tool, operation
from forge.projections.findings.finding import Finding


class Committed(TypedDict, total=False):
    name: Required[str]
    kind: Required[str]
    session: Required[str | None]
    turns: Required[list[int]]
    warnings: Required[list[str]]
    path: Required[str]
    tool: str  # A proposed tool has only this, and a skill has it if it was built for a candidate.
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
    scope: Annotated[Literal["user", "project"] | None, Cli("default: user, or for a candidate project"), Mcp()] = None,
    turns: Annotated[
        Sequence[Positive],
        Cli("its source turns, which count as distilled"),
        Mcp(hint="Source turns; they are not offered again"),
    ] = (),
    tool_name: Annotated[str, Cli("for a tool: its name", "T"), Mcp()] = "",
    tool_plugin: Annotated[str, Cli("for a tool: the plugin to build it in", "P"), Mcp()] = "",
    lesson: Annotated[str, Cli("the error that it should prevent, for `skills stats`", "ID"), Mcp()] = "",
    script_files: Annotated[
        Sequence[str],
        Cli("install this file in the skill's scripts/; may be repeated", "F", "--script"),
        Mcp("scripts", "Paths"),
    ] = (),
    candidate: Annotated[str, Cli("the candidate that it was built for, which becomes forged", "ID"), Mcp()] = "",
    edit: Annotated[bool, Mcp(hint="Revise an existing skill")] = False,
    force: Annotated[bool, Cli("overwrite a skill that was edited by hand or is not forge's")] = False,
) -> Committed:
    if body_file is not None:  # An edited draft is a whole SKILL.md, with its description.
        described, body = document.parts(text := read_text(body_file))
        description = (described or None) if description is None else description
        if description is None and "description" in document.as_hosts_read(text)[0] and not document.split(text)[0]:
            advice = "Quote a value that has a colon, and put a plain space after each key."
            raise UsageError("the front matter is not valid YAML", advice)
    if description is None:
        raise UsageError("give --description, or a file with front matter")
    whose = scope or ("" if edit else "project" if candidate else "user")
    draft = Draft(name, description, body, kind, whose, tool_name, tool_plugin, lesson, candidate)
    draft.scripts, draft.edits = scripts.read(workspace, script_files), edit
    return commit(workspace, draft, list(turns), force)


def commit(
    workspace: Workspace, draft: Draft, turn_numbers: list[int], force: bool = False, evidence: Sequence[Json] = ()
) -> Committed:
    """`evidence` names further source turns, in any session, which are not marked as distilled."""
    settings = workspace.settings
    rules.require_skill_name(draft.name)
    given, (draft, warnings) = draft.scripts, revising.completed(workspace, draft)
    rules.check(draft, settings.max_text_chars - document.FRONT_MATTER_CHARS - len(draft.front_matter))
    lessons = [_source(workspace, each, "lesson") for each in draft.lesson.split()]
    candidate = _source(workspace, draft.need, "candidate") if draft.need else None
    sources = [*lessons, *filter(None, [candidate])]
    seen = [event for each in sources for event in findings.seen(workspace, each)]
    turns = distill.look_up(workspace, turn_numbers)
    result = Committed(
        name=draft.name,
        path="",
        kind=draft.kind,
        session=turns.session,
        turns=[*turns.numbers],
        warnings=[*turns.warnings(), *warnings, *scripts.warnings(given)],
    )
    names, also = [*turns.names, *evidence], [*turns.distilled(), *seen]
    if draft.kind == "tool":
        workspace.decide([_ledger_change(workspace, draft, candidate, names), *also])
        return {**result, "tool": draft.tool_name}
    if candidate:
        also.append(_ledger_change(workspace, draft, candidate, names, next(iter(given or draft.scripts), "")))
        result["tool"] = also[-1]["data"]["tool"]

    unseen = rules.unseen_tools(draft.body, workspace.ask("tools/seen")["names"])
    result["warnings"] += [f"no host was seen to have the tool {name}" for name in unseen]
    others = [] if draft.edits else installed.offered({workspace.project: workspace.cwd})
    similar = duplicates.near_duplicates(draft, others)
    result["warnings"] += [f"the skill {name} is a near-duplicate; consider improving that one" for name in similar]
    files, cause = files_of(document.render(draft), draft.scripts), "edit" if draft.edits else "commit"
    ids = [each.id for each in lessons]
    version = NewVersion(draft.name, draft.scope, cause, draft.kind, draft.description, files, names, ids)
    published = publish(workspace, version, also, force)
    state, warning = mirror.check(settings.mirror_check_script)
    result["warnings"] += published["warnings"] + ([warning] if warning else [])
    return {**result, **published, "warnings": result["warnings"], "mirror": state}


def _source(workspace: Workspace, found_id: str, role: str) -> Finding:
    finding = findings.find(workspace, found_id)
    if (finding.kind == "candidate") != (role == "candidate"):
        raise ForgeError("not_found", f"no {role} has the id {found_id!r}", f"See `forge-cli {role}s --all`.")
    return finding


def _ledger_change(
    workspace: Workspace, draft: Draft, candidate: Finding | None, turns: list[Json], script: str = ""
) -> NewEvent:
    """Proposes the draft as a tool, or says that the candidate's tool was built."""
    entries = {each["tool"]: each for each in workspace.ask("tools")["tools"]}
    tool = draft.tool_name or (candidate and candidate.kept_as) or draft.name.replace("-", "_")
    entry = entries.get(tool)
    change: Json = {"project": workspace.project, "tool": tool, "description": draft.description, "turns": turns}
    if candidate:
        change["need"] = candidate.id
        # What was decided for another candidate under this name says nothing about this one.
        if entry and entry["candidate"] not in (None, candidate.id) and candidate.kept_as != tool:
            note = f"Replaced candidate {entry['candidate']} ({entry['status']}) with {candidate.id}."
            change |= {"status": "candidate", "script": "", "replaces": True, "note": note}
    if draft.kind == "tool" or not entry or "replaces" in change:
        change |= {"plugin": draft.tool_plugin or "local-tools", "why": draft.body.strip()}
    if draft.kind != "tool":
        change |= {"status": "forged", "skill": draft.name, "script": script}
    elif not (entry and entry["script"]) or "replaces" in change:
        change["skill"] = draft.name
    return {"type": "tool-candidate/change", "data": change}
