"""`commit`: a skill for the hosts, or a tool candidate for the ledger."""

from collections.abc import Sequence

from forge.actions import distill, findings
from forge.actions.skills import document, duplicates, mirror, rules
from forge.actions.skills.publish import publish
from forge.actions.skills.rules import Draft
from forge.actions.workspace import Workspace
from forge.events.client.shapes import Json


def commit(
    workspace: Workspace, draft: Draft, turn_numbers: list[int], force: bool = False, evidence: Sequence[Json] = ()
) -> Json:
    """`evidence` names further source turns, in any session, which are not marked as distilled."""
    settings = workspace.settings
    rules.check(draft, settings.max_text_chars - document.FRONT_MATTER_CHARS)
    lessons = [findings.find(workspace.ask, each, ("lessons",), True)[1]["id"] for each in draft.lesson.split()]
    turns = distill.look_up(workspace, turn_numbers)
    result: Json = {"kind": draft.kind, "session": turns.session, "turns": turns.numbers, "warnings": turns.warnings()}
    if draft.kind == "tool":
        _propose(workspace, draft, turns, evidence)
        return {"name": draft.name, "path": "", "tool": draft.tool_name} | result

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
        "lessons": lessons,
    }
    published = publish(workspace, version, turns.distilled(), force)
    state, warning = mirror.check(settings.mirror_check_script)
    result["warnings"] += published["warnings"] + ([warning] if warning else [])
    return published | result | {"mirror": state}


def _propose(workspace: Workspace, draft: Draft, turns: distill.Turns, evidence: Sequence[Json]) -> None:
    change = {
        "project": workspace.project,
        "tool": draft.tool_name,
        "plugin": draft.tool_plugin,
        "skill": draft.name,
        "description": draft.description,
        "why": draft.body.strip(),
        "turns": [*turns.names, *evidence],
    } | ({"need": draft.need} if draft.need else {})
    workspace.decide([{"type": "tool-candidate/change", "data": change}, *turns.distilled()])
