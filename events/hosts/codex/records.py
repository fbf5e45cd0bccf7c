"""The fields of Codex's records that forge uses."""

from typing import Any

import msgspec

from forge.events.hosts.base import Tokens
from forge.events.model import Count, Data, ExitCode

# Records that repeat others or say nothing about the work.
BOOKKEEPING = frozenset({
    "additional_tools", "agent_reasoning", "agent_reasoning_raw_content", "collab_agent_interaction_end",
    "collab_agent_spawn_end", "collab_close_end", "collab_waiting_end", "compaction", "configuration_update",
    "context_compacted",
    "entered_review_mode", "error", "exited_review_mode", "ghost_snapshot", "inter_agent_communication_metadata",
    "reasoning", "sub_agent_activity", "thread_rolled_back", "thread_settings_applied", "view_image_tool_call",
    "web_search_end", "world_state",
    "AgentMessage", "CollabAgentToolCall", "ContextCompaction", "HookPrompt", "Plan", "Reasoning",
    "SubAgentActivity", "WebSearch", "ImageView",
})  # fmt: skip


class Part(msgspec.Struct, gc=False):
    type: str = ""
    text: str | None = None


class Usage(msgspec.Struct, gc=False):
    input_tokens: Tokens = None
    output_tokens: Tokens = None


class TokenInfo(msgspec.Struct, gc=False):
    total_token_usage: Usage | None = None
    last_token_usage: Usage | None = None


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
    exit_code: ExitCode | None = None
    changes: dict[str, msgspec.Raw] | None = None
    server: str | None = None
    tool: str | None = None
    arguments: Any = None
    invocation: Data | None = None
    result: Any = None
    error: Any = None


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
    # session_meta
    timestamp: str | None = None
    cwd: str | None = None
    git: Data | None = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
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
