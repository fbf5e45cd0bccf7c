"""The parts of Copilot CLI's `session-events.schema.json` that forge reads."""

from typing import Any

import msgspec

from forge.events.hosts.base import Tokens
from forge.events.model import Count, ExitCode

NEWEST_FORMAT = 1
# The other types that it stores, whole or by their start. They repeat content, or have none that is kept.
BOOKKEEPING = (
    *("assistant.fusion_", "assistant.reasoning", "assistant.turn_", "external_tool.", "hook.", "human_response."),
    *("mcp.", "model.", "permission.", "skill.", "subagent.", "system.message", "tool_search."),
    *("tool.execution_start", "tool.user_requested"),
    *(
        f"session.{name}"
        for name in """auto_mode_resolved autopilot_objective_changed binary_asset canvas. compaction_start
        completion_receipt context_cleared fusion_ handoff mode_ model_ permission plan_changed remote_steerable_changed
        request_body_compression_disabled schedule_ session_limits_changed shutdown task_complete truncation
        usage_checkpoint warning workspace_file_changed""".split()  # noqa: SIM905
    ),
)


class Record(msgspec.Struct, rename="camel"):
    type: str
    id: str
    data: msgspec.Raw = msgspec.Raw(b"{}")
    timestamp: str | None = None
    agent_id: str | None = None


class Workplace(msgspec.Struct):
    cwd: str | None = None


class Usage(msgspec.Struct, rename="camel"):
    model: str | None = None
    input_tokens: Tokens = None
    output_tokens: Tokens = None
    cache_read_tokens: Tokens = None
    cache_write_tokens: Tokens = None
    max_prompt_tokens: Tokens = None
    interaction_type: str | None = None


class Request(msgspec.Struct, rename="camel"):
    tool_call_id: str
    name: str
    arguments: Any = None


class Said(msgspec.Struct):
    """A call's result or its error."""

    content: str | None = None
    message: str | None = None
    code: str | None = None


class ShellEnd(msgspec.Struct, rename="camel"):
    type: str | None = None
    shell_id: str | None = None
    exit_code: ExitCode | None = None


class Body(msgspec.Struct, rename="camel"):
    """The `data` of any record that is translated."""

    session_id: str | None = None
    version: Count = NEWEST_FORMAT
    context: Workplace | None = None
    cwd: str | None = None
    info_type: str | None = None
    message: str | None = None
    parent_tool_call_id: str | None = None

    content: str | None = None
    source: str | None = None
    delivery: str | None = None
    is_autopilot_continuation: bool | None = None
    hook_type: str | None = None
    output: Any = None
    kind: ShellEnd | None = None

    usage: Usage | None = None
    model: str | None = None
    turn_id: str | None = None
    output_tokens: Tokens = None
    chunk_index: Count | None = None
    chunk_count: Count | None = None
    tool_requests: list[Request] | None = None

    tool_call_id: str = ""
    success: bool | None = None
    result: Said | None = None
    error: Said | str | None = None
    shell_execution: ShellEnd | None = None

    trigger: str | None = None
    summary_content: str | None = None
    compaction_tokens_used: Usage | None = None
