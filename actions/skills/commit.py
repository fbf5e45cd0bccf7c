"""`commit`: a skill for the hosts, or a tool candidate for the ledger."""

from forge.actions import distill
from forge.actions.skills import document, mirror, rules
from forge.actions.skills.publish import publish
from forge.actions.skills.rules import Draft
from forge.actions.workspace import Workspace
from forge.events.client.shapes import Json

_FRONT_MATTER_CHARS = 200


def commit(workspace: Workspace, draft: Draft, turn_numbers: list[int], force: bool = False) -> Json:
    settings = workspace.settings
    rules.check(draft, settings.max_text_chars - _FRONT_MATTER_CHARS)
    turns = distill.look_up(workspace, turn_numbers)
    result: Json = {"kind": draft.kind, "session": turns.session, "turns": turns.numbers, "warnings": turns.warnings()}
    if draft.kind == "tool":
        _propose(workspace, draft, turns)
        return {"name": draft.name, "path": "", "tool": draft.tool_name} | result

    unseen = rules.unseen_tools(draft.body, workspace.ask("tools/seen")["names"])
    result["warnings"] += [f"no host was seen to have the tool {name}" for name in unseen]
    version = {
        "name": draft.name,
        "project": workspace.project if draft.scope == "project" else None,
        "cause": "commit",
        "kind": draft.kind,
        "description": draft.description,
        "content": document.render(draft),
        "turns": turns.names,
    }
    published = publish(workspace, version, turns.distilled(), force)
    state, warning = mirror.check(settings.mirror_check_script)
    result["warnings"] += published["warnings"] + ([warning] if warning else [])
    return published | result | {"mirror": state}


def _propose(workspace: Workspace, draft: Draft, turns: distill.Turns) -> None:
    change = {
        "project": workspace.project,
        "tool": draft.tool_name,
        "plugin": draft.tool_plugin,
        "skill": draft.name,
        "description": draft.description,
        "why": draft.body.strip(),
        "turns": turns.names,
    }
    workspace.decide([{"type": "tool-candidate/change", "data": change}, *turns.distilled()])
