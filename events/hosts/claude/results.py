"""Reads what Claude Code records only as text: why a call stopped, and how a background command ended."""

import re
from typing import NamedTuple

from forge.events.hosts.claude.prompts import inside

_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (\d{1,3})\b")
_STOPPED = re.compile(
    r"(?:<tool_use_error>|Error: )?(?:Exit code \d+\s+)?(?:"
    r"(?P<interrupted>\[Request interrupted|Interrupted by user|Sibling tool call errored|Cancelled: parallel tool"
    r"|The user doesn't want to proceed.{0,400}stopped while running)"
    r"|(?P<denied>The user doesn't want to |Permission (?:for this|to use)(?s:.*?)denied|PreToolUse:\S+ hook error"
    r"|Claude requested permissions to )"
    r"|(?P<timeout>Command timed out after))"
)
_SAID = re.compile(
    r"(?:the user said|following reason for the rejection):\s*(.*?)"
    r"\s*(?:\n\nNote: The user's next message|<system-reminder>|\Z)",
    re.S,
)
_CANNED = "The user wants to clarify these questions."  # a menu choice, in the place of typed text
_BACKGROUND = re.compile(r"Command (?:running in|was|did not complete|exceeded) .{0,120}?background.{0,30}?ID: (\w+)")
_SAVED = re.compile(
    r"(?:Exit code \d+\s+)?(?:<persisted-output>\s*Output too large.{0,40}? saved to: "
    r"|Error: result \(.{0,99}? saved to ).*?[/\\]tool-results[/\\]([\w.-]*\w)"
)
_ENDED = re.compile(r"exit code (-?\d{1,10})\)?$")
_KILLED = re.compile(r'(?:\{"message":")?Successfully (?:stopped task|killed shell): (\w+)')


class Outcome(NamedTuple):
    output: str
    exit_code: int | None = None
    stopped: str | None = None
    said: str = ""  # what a person typed while rejecting the call
    task: str | None = None  # the background task that the command goes on as
    saved_as: str | None = None  # the name of the file that has the whole output


class Ending(NamedTuple):
    task: str
    status: str
    output: str = ""
    exit_code: int | None = None


def outcome(output: str, is_error: bool | None) -> Outcome:
    saved = _SAVED.match(output)
    if not is_error:
        background = _BACKGROUND.match(output)
        return Outcome(output, task=background and background[1], saved_as=saved and saved[1])
    exited, why = _EXIT_CODE.match(output), _STOPPED.match(output[:1000])
    if why and why["denied"] and not exited and (said := _SAID.search(output)):
        if said[1].startswith(_CANNED):
            return Outcome(output, None, "denied")
        return Outcome(output[: said.start(1)].rstrip(), None, "denied", said[1])
    stopped = why.lastgroup if why and not (exited and why["denied"]) else None
    return Outcome(output, int(exited[1]) if exited else None, stopped, saved_as=saved and saved[1])


def endings(text: str) -> list[Ending]:
    """What a notification, a poll or a kill says of background tasks."""
    if text.startswith("<task-notification>"):
        return [_notified(each) for each in text.split("<task-notification>")[1:]]
    if text.startswith("<retrieval_status>"):
        head, _, output = text.partition("<output>")
        code = inside("exit_code", head)
        output = output.rpartition("</output>")[0].strip()
        return [
            Ending(inside("task_id", head), inside("status", head), output, int(code) if code.isdecimal() else None)
        ]
    return [Ending(killed[1], "killed")] if (killed := _KILLED.match(text)) else []


def _notified(text: str) -> Ending:
    summary = inside("summary", text)
    exited = _ENDED.search(summary)
    return Ending(inside("task-id", text), inside("status", text), summary, int(exited[1]) if exited else None)
