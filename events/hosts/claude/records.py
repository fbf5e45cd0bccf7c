"""The fields of Claude Code's records that forge uses. The rest, most of the bytes, is never decoded."""

from typing import Any

import msgspec

from forge.events.hosts.base import Tokens

TRANSLATED = frozenset({"user", "assistant", "system", "attachment", "progress", "ai-title", "custom-title", "summary"})
BOOKKEEPING = frozenset({
    "agent-color", "agent-name", "agent-setting", "api-request", "api-request-blob", "api-request-route",
    "api-request-shape", "atis-latch", "bridge-session", "call-started", "cost-state", "file-history-delta",
    "file-history-snapshot", "last-prompt", "mode", "permission-mode", "pr-link", "queue-operation", "tag",
    "tools-used", "worktree-state",
})  # fmt: skip


class Block(msgspec.Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    tool_name: str = ""
    content: "str | list[Block] | Block | None" = None
    is_error: bool | None = None


class Usage(msgspec.Struct, gc=False):
    input_tokens: Tokens = None
    cache_creation_input_tokens: Tokens = None
    cache_read_input_tokens: Tokens = None
    output_tokens: Tokens = None


class Message(msgspec.Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: str | list[Block] = ""
    stop_reason: str | None = None
    usage: Usage | None = None


class Origin(msgspec.Struct, gc=False):
    kind: str = "human"


class Attachment(msgspec.Struct, rename="camel", gc=False):
    type: str = ""
    prompt: str | list[Block] | None = None
    command_mode: str = "prompt"
    origin: Origin | None = None


class Progress(msgspec.Struct, rename="camel", gc=False):
    type: str = ""
    agent_id: str | None = None
    message: "Record | str | None" = None


class Compaction(msgspec.Struct, gc=False):
    trigger: str | None = None


class Record(msgspec.Struct, rename="camel", gc=False):
    type: str
    subtype: str | None = None
    uuid: str = ""
    timestamp: str | None = None
    session_id: str | None = None
    request_session_id: str | None = None
    session_kind: str | None = None
    cwd: str | None = None
    agent_id: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    turn_origin: str | None = None
    origin: Origin | None = None
    message: Message | None = None
    tool_use_result: msgspec.Raw = msgspec.Raw()
    attachment: Attachment | None = None
    data: Progress | None = None
    compact_metadata: Compaction | None = None
    ai_title: str | None = None
    custom_title: str | None = None
    summary: str | None = None


class _Kind(msgspec.Struct):
    type: str


_DECODER = msgspec.json.Decoder(Record)


def decode(line: bytes) -> Record:
    try:
        return _DECODER.decode(line)
    except msgspec.ValidationError:
        # A record of another type may use the same field names for other things.
        kind = msgspec.json.decode(line, type=_Kind).type
        if kind in TRANSLATED:
            raise
        return Record(kind)


def output_text(content: str | list[Block] | Block | None) -> str:
    if isinstance(content, str) or content is None:
        return content or ""
    blocks = content if isinstance(content, list) else [content]
    return "\n".join(block.text if block.type == "text" else block.tool_name or f"[{block.type}]" for block in blocks)
