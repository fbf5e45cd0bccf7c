"""Reads what Copilot CLI adds to a call's output: how its shell stands, and what hooks said."""

import re
from pathlib import PurePath
from typing import NamedTuple

_GUIDANCE = re.compile(r'\n\nTool "[^"\n]+" \w+\. Additional guidance from \w+ hooks:\n')
_STATUS = re.compile(
    r"<(?:shellId: (?P<ended>\S+) completed|exited) with exit code (?P<code>-?\d{1,10})>"
    r"|<command started in (?:detached )?background with shellId: (?P<started>[^\s>]+).*>"
    r"|<command with (?:shellId|id): (?P<left>\S+) (?:is still running|.{0,9}moved to|(?P<stop>stopped)).*>"
)
_SAVED = re.compile(
    r"Output too large to read at once \([^)\n]*\)\. Saved to: (/.*/(\d{13})-copilot-tool-output-[\w-]+\.txt)\n"
)
_SAVING_MILLIS = 60_000


class ShellOutput(NamedTuple):
    output: str
    shell: str | None = None
    exit_code: int | None = None
    running: bool = False


def without_guidance(content: str) -> str:
    return _GUIDANCE.split(content, maxsplit=1)[0]


def shell_output(content: str) -> ShellOutput:
    output, _, last = content.rpartition("\n")
    if not (status := _STATUS.fullmatch(last)):
        return ShellOutput(content)
    if status["code"]:
        return ShellOutput(output, status["ended"], int(status["code"]))
    return ShellOutput(content, status["started"] or status["left"], running=not status["stop"])


def saved_in(content: str, time: int) -> PurePath | None:
    """A command could print this notice too, so it counts only for a file that is named as one saved just now."""
    saved = _SAVED.match(content)
    return PurePath(saved[1]) if saved and abs(time - int(saved[2])) < _SAVING_MILLIS else None
