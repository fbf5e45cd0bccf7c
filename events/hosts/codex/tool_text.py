"""Reads what Codex records only as text: exit codes in outputs, and the calls inside a code-mode script."""

import re
import shlex
from typing import Any, NamedTuple

import msgspec

from forge.events.hosts.base import tool_input
from forge.events.model import Data

_HEADER = re.compile(r"(?:Command: |Chunk ID: |Wall time|Exit code: |Process (?:exited|running))")
_EXITED = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,10})$", re.M)
_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.M)
_INNER_EXIT = re.compile(r'^\{\s*"chunk_id":[^{}]{0,200}?"exit_code":\s*(-?\d{1,10})', re.M)
_FAILURE = re.compile(
    r"Script failed|aborted\b|\w+ (?:verification )?failed\b|failed to parse function arguments|unsupported call"
    r"|execution error|unable to |(?:exec command|patch) rejected"
)
_STOPPED = re.compile(
    r"(?P<denied>(?:exec command|patch) rejected|.{0,300}Rejected\(.{0,3}rejected by user)|(?P<interrupted>aborted\b)"
    r"|(?P<timeout>command timed out after \d+ )"
)
_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`"""
_PRINTED_RESULT = re.compile(r'^\{\s*"chunk_id":[^{}]{0,300}?"output":\s*("(?:[^"\\\n]|\\.)*+")\s*\}$', re.M)
_TOOL = re.compile(r"\btools\.(\w+)\(")
_FIELD = re.compile(rf"""["']?\b(cmd|step|status)["']?\s*:\s*({_STRING})|{_STRING}""", re.S)
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)$", re.M)


class Outcome(NamedTuple):
    output: str
    failed: bool = False
    exit_code: int | None = None
    process: str | None = None  # set while the command is still running

    @property
    def stopped(self) -> str | None:
        why = _STOPPED.match(self.output) if self.failed or self.exit_code else None
        return why.lastgroup if why else None


class _ShellJson(msgspec.Struct):
    output: str
    metadata: dict[str, float | int]


def outcome(text: str) -> Outcome:
    if _HEADER.match(text):
        header, found, output = text.partition("\nOutput:\n")
        exited, running = _EXITED.search(header), _RUNNING.search(header)
        return Outcome(output if found else text, False, int(exited[1]) if exited else None, running and running[1])
    if text.startswith('{"output":'):
        try:
            shell = msgspec.json.decode(text, type=_ShellJson)
        except msgspec.DecodeError:
            return Outcome(text)
        return Outcome(shell.output, False, int(shell.metadata.get("exit_code", 0)))
    if not text.startswith("Script "):
        return Outcome(text, bool(_FAILURE.match(text)))
    codes = map(int, _INNER_EXIT.findall(text))
    return Outcome(
        _PRINTED_RESULT.sub(_printed_output, text), bool(_FAILURE.match(text)), next(filter(None, codes), None)
    )


def _printed_output(found: re.Match[str]) -> str:
    """Scripts print a command's whole result object; its output is the part to read and search."""
    return _unquoted(found[1])


def call_input(name: str, arguments: Any) -> Data:
    found = tool_input(arguments)
    if isinstance(found.get("command"), list):
        found["command"] = shell_line(found["command"])
    if name == "apply_patch" and (path := _PATCHED_FILE.search(str(found.get("text") or found.get("input")))):
        found["path"] = path[1].strip()
    return found


def shell_line(command: str | list[str] | None) -> str:
    if not isinstance(command, list):
        return command or ""
    words = list(map(str, command))
    return words[2] if len(words) == 3 and words[1] in ("-lc", "-c") else shlex.join(words)


def script_tools(code: str) -> list[str]:
    return _TOOL.findall(code)


def script_commands(code: str) -> list[str]:
    return _literals(code, "cmd")


def script_plan(code: str) -> list[Data] | None:
    """The last plan that a script sets, if it is written out as literals."""
    _, found, call = code.rpartition("tools.update_plan(")
    steps, statuses = (_literals(call, "step"), _literals(call, "status")) if found else ([], [])
    return [{"step": step, "status": status} for step, status in zip(steps, statuses, strict=False)] or None


def _literals(code: str, field: str) -> list[str]:
    return [_unquoted(value) for name, value in _FIELD.findall(code) if name == field]


def _unquoted(literal: str) -> str:
    try:
        return msgspec.json.decode(literal, type=str)
    except msgspec.DecodeError:
        return re.sub(r"\\(.)", lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), literal[1:-1])
