"""Codex's tool calls. Up to four records may describe one; each yields one call and at most one failure."""

from typing import Any

from forge.events.hosts.base import Translator, todo_list, tool_input
from forge.events.hosts.codex import tool_text
from forge.events.hosts.codex.records import Item, Payload, joined
from forge.events.hosts.codex.state import CodexState
from forge.events.model import Data, digest
from forge.events.recent import remember

_IMAGES = ("ImageGeneration", "image_generation_end", "image_generation_call")
ENDS = ("exec_command_end", "patch_apply_end", "mcp_tool_call_end", *_IMAGES[1:])
_ITEMS = frozenset({"CommandExecution", "FileChange", "McpToolCall", "Extension", *_IMAGES, *ENDS})
# Called directly, these have records of their own. Inside a script, the item is the only one.
_INNER_ITEMS = {"WebSearch": "web_search", "ImageView": "view_image", "DynamicToolCall": "dynamic_tool"}


def is_call(item: Item) -> bool:
    return item.type in _ITEMS or (item.type in _INNER_ITEMS and (item.id or "").startswith("exec-"))


def start(out: Translator[CodexState], payload: Payload) -> None:
    state, name = out.state, payload.name or payload.type.removesuffix("_call")
    if (server := payload.namespace or "").startswith("mcp__") and not name.startswith("mcp__"):
        name = server + ("" if server.endswith("_") or name.startswith("_") else "__") + name
    if not (call := payload.call_id or payload.id):
        state.unnamed += 1
        call = f"{state.task or state.session}:{state.unnamed}:{digest(repr(payload.action))}"
    # Behind some gateways a call's id is unique only in its response.
    remember(state.keys, call, f"{call}:{digest(f'{state.task}{payload.arguments or payload.input}')}", most=32)
    if name == "exec" and payload.input is not None:
        _start_script(out, call, payload.input)
        return
    arguments = tool_text.call_input(name, payload.arguments or payload.input or payload.action)
    out.call(state.key(call), call, name, arguments)
    remember(state.calls, call, (False, None))
    if name == "update_plan" and not out.is_paused:
        remember(state.plans, call, todo_list(arguments.get("plan"), "step"))
    elif name == "write_stdin":
        remember(state.polls, call, str(arguments.get("session_id")))


def _start_script(out: Translator[CodexState], call: str, code: str) -> None:
    state, tools = out.state, tool_text.script_tools(code)
    if (plan := tool_text.script_plan(code)) and not out.is_paused:
        remember(state.plans, call, todo_list(plan, "step"))
    if state.paginated or (tools and all(tool.startswith(("apply_patch", "mcp__")) for tool in tools)):
        out.emit(f"{state.key(call)}:script", "script/run", {"call": call, "code": code})
        remember(state.scripts, call, (tools[0] if tools else "exec", 0, False))
        return
    # Older versions record no inner commands, so the script is the call.
    commands = tool_text.script_commands(code)
    out.call(
        state.key(call), call, "exec", {"code": code, "command": "\n".join(commands)} if commands else {"code": code}
    )


def finish(out: Translator[CodexState], payload: Payload) -> None:
    state, call = out.state, payload.call_id or ""
    outcome = tool_text.outcome(joined(payload.output))
    if (plan := state.plans.pop(call, None)) and not outcome.failed:
        out.emit(f"{state.key(call)}:todo", "todo/write", plan)
    if script := state.scripts.pop(call, None):
        tool, inner_calls, inner_failed = script
        if outcome.output.startswith("Script failed"):
            unrecorded = not inner_failed
        else:
            unrecorded = outcome.output.startswith("Script completed") and not inner_calls
        if unrecorded:
            out.call(state.key(call), call, "exec" if inner_calls else tool, {})
            out.result(f"{state.key(call)}:result", call, outcome.output, outcome.failed, None, stopped=outcome.stopped)
        return

    failed, exit_code = state.calls.pop(call, (False, None))
    exit_code = exit_code if outcome.exit_code is None else outcome.exit_code
    polled, polled_key = state.processes.get(state.polls.pop(call, ""), ("", ""))
    if polled and exit_code is not None:
        # The end of a long command belongs to the call that started it, not to the poll that saw it.
        out.result(f"{state.key(call)}:result", call, "", False, None, polls=polled)
        out.result(f"{polled_key}:exit", polled, outcome.output, False, exit_code)
        return
    how = {"running": bool(outcome.process), "stopped": outcome.stopped}
    out.result(f"{state.key(call)}:result", call, outcome.output, failed or outcome.failed, exit_code, **how)
    if outcome.process and outcome.process not in state.processes:
        remember(state.processes, outcome.process, (call, state.key(call)))


def complete(out: Translator[CodexState], item: Item, task: str | None) -> None:
    """A record of finished work, which may belong to a direct call or be a script's inner call."""
    state, call = out.state, item.call_id or item.id or ""
    if item.source == "user_shell":
        return
    name, arguments, output, failed = _described(item)
    opening = state.openings.get(task or "")
    late = {"turnId": opening} if opening and task != state.task else {}
    if call in state.calls:
        state.calls[call] = (failed, item.exit_code)
    elif key := dict(state.processes.values()).get(call):
        out.result(f"{key}:exit", call, output, failed, item.exit_code, **late)
    else:
        out.call(state.key(call), call, name, arguments, **late)
        stopped = "denied" if item.status == "declined" else None
        out.result(f"{state.key(call)}:result", call, output, failed, item.exit_code, stopped=stopped, **late)
        for script, (tool, inner_calls, inner_failed) in state.scripts.items():
            threw = failed and name == "apply_patch"
            state.scripts[script] = (tool, inner_calls + 1, inner_failed or threw)


def _described(item: Item) -> tuple[str, Data, str, bool]:
    failed = item.status in ("failed", "declined") or item.success is False
    printed = item.aggregated_output or (item.stdout or "") + (item.stderr or "")
    if item.type in ("CommandExecution", "exec_command_end"):
        return "exec_command", {"command": tool_text.shell_line(item.command)}, printed, failed
    if item.type in ("FileChange", "patch_apply_end"):
        paths = list(item.changes or ())
        return "apply_patch", {"path": paths[0], "paths": paths} if paths else {}, printed, failed
    if item.type not in ("McpToolCall", "mcp_tool_call_end"):
        # `result` may be an image's bytes.
        given = {"prompt": item.revised_prompt or item.extension_prompt, "query": item.query, "path": item.path}
        name = item.kind or item.tool or _INNER_ITEMS.get(item.type, "image_generation")
        arguments = tool_input(item.arguments) | {key: value for key, value in given.items() if value}
        output = item.failure or item.saved_path or item.extension_path or ""
        return str(name), arguments, str(output), failed or bool(item.failure)
    called = item.invocation or {"server": item.server, "tool": item.tool, "arguments": item.arguments}
    output, flagged = _mcp_result(item.result, item.error)
    return (
        f"mcp__{called.get('server')}__{called.get('tool')}",
        called.get("arguments") or {},
        output,
        failed or flagged,
    )


def _mcp_result(result: Any, error: Any) -> tuple[str, bool]:
    if isinstance(result, dict):
        result, error = result.get("Ok", result), result.get("Err", error)
    if error or not isinstance(result, dict):
        return str(error.get("message", error) if isinstance(error, dict) else error or ""), bool(error)
    texts = [str(part.get("text", f"[{part.get('type')}]")) for part in result.get("content") or ()]
    return "\n".join(texts), bool(result.get("isError"))
