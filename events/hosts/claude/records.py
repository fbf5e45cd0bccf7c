"""The fields of Claude Code's records that forge uses. The rest, most of the bytes, is never decoded."""

from typing import Any

import msgspec

from forge.events.hosts.base import Spent, Tokens

TRANSLATED = frozenset({
    "user", "assistant", "system", "attachment", "progress", "ai-title", "custom-title", "summary", "queue-operation",
    "relocated",
})  # fmt: skip
BOOKKEEPING = frozenset({
    "agent-color", "agent-name", "agent-setting", "api-request", "api-request-blob", "api-request-route",
    "api-request-shape", "atis-latch", "attribution-snapshot", "bridge-session", "call-started", "content-replacement",
    "cost-state", "file-history-delta", "file-history-snapshot", "fork-context-ref", "frame-link", "last-prompt",
    "marble-origami-commit", "marble-origami-snapshot", "mode", "permission-mode", "pr-link",
    "speculation-accept", "tag", "task-summary", "tools-used", "worktree-state",
})  # fmt: skip
_OWN_REQUESTS = ("message", "fallback_message")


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
    # in the results of the tools that run on the server
    url: str | None = None
    stdout: str | None = None
    error_code: str | None = None


class CacheWrites(msgspec.Struct, gc=False):
    ephemeral_1h_input_tokens: Tokens = None


class Usage(msgspec.Struct, gc=False):
    input_tokens: Tokens = None
    cache_creation_input_tokens: Tokens = None
    cache_read_input_tokens: Tokens = None
    output_tokens: Tokens = None
    cache_creation: CacheWrites | None = None
    iterations: "list[Usage] | None" = None  # the requests of a response that took several
    type: str = "message"
    model: str | None = None
    speed: str | None = None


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
    parent_uuid: str | None = ""  # None at the start of a conversation
    timestamp: str | None = None
    session_id: str | None = None
    request_session_id: str | None = None
    session_kind: str | None = None
    cwd: str | None = None
    git_branch: str | None = None
    relocated_cwd: str | None = None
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
    leaf_uuid: str | None = None
    tool_denial_kind: str | None = None
    operation: str | None = None
    content: msgspec.Raw = msgspec.Raw()
    reason: Any = None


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
    return "\n".join(
        block.text
        if block.text or block.type == "text"
        else block.tool_name or block.url or block.stdout or block.error_code or f"[{block.type}]"
        for block in blocks
    )


def spent(usage: Usage, model: str | None) -> Spent:
    """A response's usage sums its own model's requests, and leaves out others, such as the advisor's."""
    reads, writes = usage.cache_read_input_tokens, usage.cache_creation_input_tokens
    hour = usage.cache_creation.ephemeral_1h_input_tokens if usage.cache_creation else None
    inputs = (usage.input_tokens or 0) + (reads or 0) + (writes or 0)
    own = Spent(inputs, usage.output_tokens or 0, usage.model or model, reads, writes, hour or None)
    own.service_tier = "fast" if usage.speed == "fast" else None
    if len(requests := usage.iterations or []) < 2:
        return own
    shares = [own, *(spent(each, model) for each in requests if each.type not in _OWN_REQUESTS)]
    last = next((each for each in reversed(requests) if each.type in _OWN_REQUESTS), None)
    return Spent(
        sum(share.input_tokens for share in shares),
        sum(share.output_tokens for share in shares),
        model,
        sum(share.cache_read_tokens or 0 for share in shares),
        sum(share.cache_write_tokens or 0 for share in shares),
        sum(share.cache_write_1h_tokens or 0 for share in shares) or None,
        spent(last, model).input_tokens if last else inputs,
        shares if len(shares) > 1 else None,
        own.service_tier,
    )
