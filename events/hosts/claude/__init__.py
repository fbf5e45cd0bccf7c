"""Claude Code."""

from forge.events.hosts.claude.translator import Claude
from forge.events.hosts.hooks import Dialect, Meaning, Payload
from forge.events.model import Data


class Hooks(Dialect):
    carriers = ("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "PostToolBatch")

    def payload(self, given: Data) -> Payload | None:
        # Cursor and Copilot run these hooks too, for sessions of their own. Copilot dates its payloads.
        transcript = str(given.get("transcript_path") or "")
        dated = "timestamp" in given and not transcript.endswith(f"{given.get('session_id')}.jsonl")
        return None if dated or "cursor_version" in given or "conversation_id" in given else super().payload(given)

    def meaning(self, payload: Payload) -> Meaning:
        meaning = super().meaning(payload)
        # Version 2.1.280 gives a subagent's compaction no `agent_id`. Only a person asks for a manual one.
        compacts = meaning.opens_mark or meaning.follows_compaction
        return meaning._replace(unsigned_compaction=compacts and payload.trigger != "manual")


TRANSLATOR, HOOKS = Claude, Hooks()
