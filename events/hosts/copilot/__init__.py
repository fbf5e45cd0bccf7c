"""GitHub Copilot CLI."""

from forge.events.hosts.copilot.results import shell_output
from forge.events.hosts.copilot.translator import Copilot
from forge.events.hosts.hooks import Dialect, Meaning, Payload
from forge.events.model import Data


class Hooks(Dialect):
    """A subagent's hooks come under its own id, and none follows a compaction."""

    carriers = ("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure")
    stores_opening = False

    def payload(self, given: Data) -> Payload | None:
        usual: Data = {"source": "startup"} if given.get("source") == "new" else {}
        if isinstance(result := given.get("tool_result"), dict):
            ran = shell_output(str(result.get("text_result_for_llm") or ""))
            usual["error" if ran.exit_code else "tool_response"] = ran.output
        return super().payload(given | usual)

    def meaning(self, payload: Payload) -> Meaning:
        prompts_subagent = bool(payload.agent_id) and payload.hook_event_name == "UserPromptSubmit"
        return super().meaning(payload)._replace(starts_subagent=prompts_subagent)

    def reply(self, payload: Payload, text: str) -> Data:
        return {"additionalContext": text}


TRANSLATOR, HOOKS = Copilot, Hooks()
