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
    tool_input: Any = None
    tool_response: Any = None
    error: Any = None
    context_window: Window | int | None = None


class Meaning(NamedTuple):
    carries_context: bool
    starts_session: bool
    opens_mark: bool
    follows_compaction: bool
    may_be_subagent: bool
    unsigned_compaction: bool  # It does not say whether the session or one of its subagents is compacting.
    window: int | None
    todos: Data | None
    call: tuple[str, str, bool] | None  # a finished call's command, its output, and whether it was flagged


def meaning(host: str, payload: Payload) -> Meaning:
    event, own = payload.hook_event_name, not payload.agent_id
    window = payload.context_window.context_window_size if isinstance(payload.context_window, Window) else None
    # In code mode, Codex's transcript has the plan only as JavaScript.
    sets_plan = own and host == "codex" and (event, payload.tool_name) == ("PostToolUse", "update_plan")
    given = payload.tool_input if isinstance(payload.tool_input, dict) else {}
    compacts = event == "PreCompact" or payload.source == "compact"
    return Meaning(
        carries_context=own and event in _CARRIERS[host],
        starts_session=event == "SessionStart" and payload.source in ("startup", "clear"),
        # Gemini's PreCompress also fires before ordinary requests, so it only means "read now".
        opens_mark=own and event == "PreCompact",
        follows_compaction=own and payload.source == "compact",
        # Gemini does not say when a tool hook is a subagent's.
        may_be_subagent=host == "gemini" and event == "AfterTool" and payload.tool_name != "invoke_agent",
        # Claude Code 2.1.280 gives a subagent's compaction no `agent_id`. Only a person asks for a manual one.
        unsigned_compaction=own and host == "claude" and compacts and payload.trigger != "manual",
        window=window if own else None,
        todos=todo_list(given.get("plan"), "step") if sets_plan else None,
        call=_call(payload, given) if payload.tool_input is not None else None,
    )


def _call(payload: Payload, given: Data) -> tuple[str, str, bool]:
    said = payload.error or payload.tool_response or ""
    if isinstance(said, dict):
        said = "\n".join(str(said[key]) for key in ("stdout", "stderr", "llmContent") if said.get(key))
    output = str(said)
    # Codex's payload has no exit status, so there only a line that announces a failure shows one.
    return str(given.get("command") or ""), output, bool(payload.error) or "\nExit Code: " in output[-300:]


def output(payload: Payload, text: str) -> Data:
    return {"hookSpecificOutput": {"hookEventName": payload.hook_event_name, "additionalContext": text}}
