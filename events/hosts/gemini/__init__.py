"""Gemini CLI."""

from forge.events.hosts.gemini.translator import Gemini
from forge.events.hosts.hooks import Dialect, Meaning, Payload


class Hooks(Dialect):
    """PreCompress also fires before ordinary requests, so it only means "read now"."""

    carriers = ("SessionStart", "BeforeAgent", "AfterTool")
    stores_opening = False

    def meaning(self, payload: Payload) -> Meaning:
        # A tool's hook does not say when it is a subagent's.
        unsure = payload.hook_event_name == "AfterTool" and payload.tool_name != "invoke_agent"
        return super().meaning(payload)._replace(may_be_subagent=unsure)


TRANSLATOR, HOOKS = Gemini, Hooks()
