"""The fields of Codex's records that forge uses."""

from typing import Any

import msgspec

from forge.events.hosts.base import Tokens
from forge.events.model import Count, Data, ExitCode

# Records that repeat others or say nothing about the work.
BOOKKEEPING = frozenset({
    "additional_tools", "agent_reasoning", "agent_reasoning_raw_content", "collab_agent_interaction_end",
    "collab_agent_spawn_end", "collab_close_end", "collab_resume_end", "collab_waiting_end", "compaction",
    "compaction_summary", "configuration_update", "context_compacted", "context_compaction",
    "dynamic_tool_call_request", "dynamic_tool_call_response", "error", "ghost_snapshot", "guardian_assessment",
    "inter_agent_communication", "inter_agent_communication_metadata", "realtime_item", "reasoning",
    "retained_context", "security_risk_score", "sub_agent_activity", "undo_completed",
    "view_image_tool_call", "web_search_end", "world_state",
    "AgentMessage", "CollabAgentToolCall", "ContextCompaction", "DynamicToolCall", "FunctionCallOutput", "HookPrompt",
    "ImageView", "Plan", "Reasoning", "Sleep", "SubAgentActivity", "WebSearch",
})  # fmt: skip


class Part(msgspec.Struct, gc=False):
    type: str = ""
    text: str | None = None


class Usage(msgspec.Struct, gc=False):
    input_tokens: Tokens = None
    output_tokens: Tokens = None
    cached_input_tokens: Tokens = None
    cache_write_input_tokens: Tokens = None


class TokenInfo(msgspec.Struct, gc=False):
    total_token_usage: Usage | None = None
    last_token_usage: Usage | None = None


class Goal(msgspec.Struct, gc=False):
    objective: str = ""
    status: str = "active"


class Item(msgspec.Struct, gc=False):
    """A finished piece of work: an `item_completed` item, or the payload of an older `…_end` event."""

    type: str = ""
    id: str | None = None
    call_id: str | None = None
    content: str | list[Part] | None = None
    status: str | None = None
    success: bool | None = None
    source: Any = None
    command: str | list[str] | None = None
    aggregated_output: str | None = None
    stdout: str | None = None
    stderr: str | None = None
    cwd: str | None = None
    exit_code: ExitCode | None = None
    changes: dict[str, msgspec.Raw] | None = None
    server: str | None = None
    tool: str | None = None
    arguments: Any = None
    invocation: Data | None = None
    result: Any = None
    error: Any = None
    failure: Any = None
    kind: Any = None
    query: Any = None
    path: Any = None
    revised_prompt: Any = None
    saved_path: Any = None
    # An extension's item spells these two otherwise.
    extension_prompt: Any = msgspec.field(name="revisedPrompt", default=None)
    extension_path: Any = msgspec.field(name="savedPath", default=None)


class Payload(Item, gc=False):
    turn_id: str | None = None
    role: str | None = None
    name: str | None = None
    input: str | None = None
    action: Data | None = None
    output: str | list[Part] | Data | None = None
    message: str | None = None
    reason: str | None = None
    item: Item | None = None
    info: TokenInfo | None = None
    usage: Usage | None = None
    response_id: str | None = None
    compaction_response_id: str | None = None
    model_context_window: Tokens = None
    thread_name: str | None = None
    recipient: str | None = None
    namespace: str | None = None
    model: str | None = None
    num_turns: Count | None = None
    thread_settings: Data | None = None
    goal: Goal | None = None
    goal_turn: str | None = msgspec.field(name="turnId", default=None)
    # session_meta
    timestamp: str | None = None
    git: Data | None = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
    thread_source: Any = None
    history_mode: str | None = None
    history_base: Data | None = None
    subagent_history_start_ordinal: Count | None = None


class Metadata(msgspec.Struct, gc=False):
    compaction_output: bool = False


class Record(msgspec.Struct, gc=False):
    type: str
    timestamp: str | None = None
    ordinal: Count | None = None
    payload: Payload = msgspec.field(default_factory=Payload)
    metadata: Metadata | None = None


class _Kind(msgspec.Struct):
    type: str = ""
    payload: "_Kind | str | list[Any] | None" = None


DECODER = msgspec.json.Decoder(Record)


def kind_of(line: bytes) -> str:
    record = msgspec.json.decode(line, type=_Kind)
    return (record.payload.type if isinstance(record.payload, _Kind) else "") or record.type


def joined(content: str | list[Part] | Data | None) -> str:
    if isinstance(content, dict):
        return str(content.get("content", ""))
    if isinstance(content, list):
        return "\n".join(part.text for part in content if part.text)
    return content or ""
