"""Reads what Qwen Code records as text: a command's output inside its report, and how a background one ended."""

import re
from html import unescape
from typing import NamedTuple

_STATUS = re.compile(r"\nError: (.*)\nExit Code: (-?\d{1,10}|\(none\))\nSignal: .*\nProcess Group PGID: .*")
_HEAD = re.compile(r"\nDirectory: .*\nOutput: ")
_STARTED = re.compile(r"Background shell started\.\nid: (\S+)")
_STOPPED = re.compile(
    r"(?P<denied>Qwen Code requires permission to use|\[Operation Cancelled\] Reason: User did not allow)"
    r"|(?P<timeout>Command timed out after)|(?P<interrupted>\[Operation Cancelled\]|Command was cancelled)"
)


class Ending(NamedTuple):
    shell: str
    status: str
    output: str
    exit_code: int | None


def shell_output(report: str) -> tuple[str, int | None]:
    """The report also repeats the command, and what hooks said follows it."""
    head, statuses = _HEAD.search(report), list(_STATUS.finditer(report))
    if not head or not statuses:
        return report, None
    error, code = statuses[-1].groups()
    said = [report[head.end() : statuses[-1].start()], error]
    output = "\n".join(each for each in said if each not in ("(empty)", "(none)"))
    return output, None if code == "(none)" else int(code)


def why_stopped(text: str) -> str | None:
    return why.lastgroup if (why := _STOPPED.match(text)) else None


def started_shell(text: str) -> str | None:
    return started[1] if (started := _STARTED.match(text)) else None


def endings(text: str) -> list[Ending]:
    found = []
    for each in text.split("<task-notification>")[1:]:
        said = {tag: unescape(value) for tag, value in re.findall(r"<([\w-]+)[^<>]*>([^<]*)</\1>", each)}
        code = said.get("exit-code", "")
        exit_code = int(code) if re.fullmatch(r"-?\d{1,10}", code) else None
        found.append(Ending(said.get("task-id", ""), said.get("status", ""), said.get("output-tail", ""), exit_code))
    return found
