"""What a host's hook payload means, and what may be said in reply."""

from typing import Any, NamedTuple

import msgspec

from forge.events.hosts.base import Tokens
from forge.events.model import Data

PROBE = "ForgeProbe"  # sent by `doctor`
_BEFORE_REQUEST = ("SessionStart", "UserPromptSubmit", "BeforeAgent", "PreStep")


class Window(msgspec.Struct):
    context_window_size: Tokens = None


class Payload(msgspec.Struct):
    hook_event_name: str = ""
    session_id: str | None = None
    transcript_path: str | None = None
    cwd: str | None = None
    reason: Any = None
    cleared: str | None = None  # from a plugin: the session that this one replaces
    agent_id: str | None = None
    source: str | None = None
    trigger: str | None = None
    tool_name: str | None = None
    tool_use_id: str | None = None
    tool_input: Any = None
    tool_response: Any = None
    error: Any = None
    context_window: Window | int | None = None

    @property
    def arguments(self) -> Data:
        return self.tool_input if isinstance(self.tool_input, dict) else {}


class Meaning(NamedTuple):
    carries_context: bool
    starts_session: bool
    opens_mark: bool
    follows_compaction: bool
    window: int | None
    call: tuple[str, str, bool] | None  # a finished call's command, its output, and whether it was flagged
    opens_context: bool = False  # It may come before a session's first request.
    starts_subagent: bool = False
    lost_opening: bool = False
    may_be_subagent: bool = False
    unsigned_compaction: bool = False  # It does not say whether the session or one of its subagents is compacting.
    todos: Data | None = None


class Dialect:
    """The hook protocol that most hosts share, and that forge's plugins speak. A host overrides what differs."""

    # The events whose reply reaches the model without making it take a further step.
    carriers: tuple[str, ...] = ("SessionStart", "UserPromptSubmit", "PostToolUse")
    stores_opening = True  # whether a resumed session still has what SessionStart gave it

    def payload(self, given: Data) -> Payload | None:
        """None if another program sent it."""
        return msgspec.convert(given, Payload)

    def meaning(self, payload: Payload) -> Meaning:
        event, own, window = payload.hook_event_name, not payload.agent_id, payload.context_window
        return Meaning(
            carries_context=own and event in self.carriers,
            starts_session=own and event in _BEFORE_REQUEST and payload.source in ("startup", "clear"),
            opens_context=own and event in _BEFORE_REQUEST,
            starts_subagent=event == "SubagentStart",
            lost_opening=event == "SessionStart" and payload.source == "resume" and not self.stores_opening,
            opens_mark=own and event == "PreCompact",
            follows_compaction=own and payload.source == "compact",
            window=window.context_window_size if own and isinstance(window, Window) else None,
            call=_call(payload, payload.arguments) if payload.tool_input is not None else None,
        )

    def reply(self, payload: Payload, text: str) -> Data:
        return {"hookSpecificOutput": {"hookEventName": payload.hook_event_name, "additionalContext": text}}


def _call(payload: Payload, given: Data) -> tuple[str, str, bool]:
    said = payload.error or payload.tool_response or ""
    if isinstance(said, dict):
        said = "\n".join(str(said[key]) for key in ("stdout", "stderr", "llmContent") if said.get(key))
    output = str(said)
    # Where a payload has no exit status, only a line that announces a failure shows one.
    return str(given.get("command") or ""), output, bool(payload.error) or "\nExit Code: " in output[-300:]
