"""Codex CLI."""

from forge.events.hosts.base import todo_list
from forge.events.hosts.codex.translator import Codex
from forge.events.hosts.hooks import Dialect, Meaning, Payload


class Hooks(Dialect):
    def meaning(self, payload: Payload) -> Meaning:
        meaning = super().meaning(payload)
        # In code mode, the transcript has the plan only as JavaScript.
        if not payload.agent_id and (payload.hook_event_name, payload.tool_name) == ("PostToolUse", "update_plan"):
            return meaning._replace(todos=todo_list(payload.arguments.get("plan"), "step"))
        return meaning


TRANSLATOR, HOOKS = Codex, Hooks()
