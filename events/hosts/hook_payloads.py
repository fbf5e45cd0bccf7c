"""What a host's hook payload means, and what may be said in reply."""

from typing import Any, NamedTuple

import msgspec

from forge.events.hosts.base import Tokens, todo_list
from forge.events.model import Data

# The events whose `additionalContext` reaches the model without making it take a further step.
_CARRIERS = {
    "claude": {"SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "PostToolBatch"},
    "codex": {"SessionStart", "UserPromptSubmit", "PostToolUse"},
    "gemini": {"SessionStart", "BeforeAgent", "AfterTool"},
    "dsh": {"SessionStart", "UserPromptSubmit", "PostToolUse", "PreStep"},
}
PROBE = "ForgeProbe"  # sent by `doctor`


class Window(msgspec.Struct):
    context_window_size: Tokens = None


class Payload(msgspec.Struct):
    hook_event_name: str = ""
    session_id: str | None = None
    transcript_path: str | None = None
    agent_id: str | None = None
    source: str | None = None
    trigger: str | None = None
    tool_name: str | None = None
    tool_use_id: str | None = None
    tool_input: msgspec.Raw = msgspec.Raw(b"null")
    context_window: Window | int | None = None


class Meaning(NamedTuple):
    carries_context: bool
    starts_session: bool
    opens_mark: bool
    follows_compaction: bool
    may_be_subagent: bool
    window: int | None
    todos: Data | None


def meaning(host: str, payload: Payload) -> Meaning:
    event, own = payload.hook_event_name, not payload.agent_id
    window = payload.context_window.context_window_size if isinstance(payload.context_window, Window) else None
    # In code mode, Codex's transcript has the plan only as JavaScript.
    sets_plan = own and host == "codex" and (event, payload.tool_name) == ("PostToolUse", "update_plan")
    plan: Any = msgspec.json.decode(payload.tool_input) if sets_plan else None
    return Meaning(
        carries_context=own and event in _CARRIERS[host],
        starts_session=event == "SessionStart" and payload.source in ("startup", "clear"),
        # Gemini's PreCompress also fires before ordinary requests, so it only means "read now".
        opens_mark=own and event == "PreCompact",
        follows_compaction=payload.source == "compact",
        # Gemini does not say when a tool hook is a subagent's.
        may_be_subagent=host == "gemini" and event == "AfterTool" and payload.tool_name != "invoke_agent",
        window=window if own else None,
        todos=todo_list(plan.get("plan"), "step") if isinstance(plan, dict) else None,
    )


def output(payload: Payload, text: str) -> Data:
    return {"hookSpecificOutput": {"hookEventName": payload.hook_event_name, "additionalContext": text}}
