"""The checker that runs a command. It cannot know why one failed, so it gives the logs and no diagnostic."""

import re
import shlex
from fnmatch import fnmatchcase
from typing import Any

from forge.actions import runner
from forge.actions.workflows.checkers.base import Checker, Result

_REGEX_ONLY = frozenset("[](){}+^$|\\")


def failed_run(message: str, ran: runner.Ran) -> Result:
    logs = {"STDOUT": ran.stdout.decode(errors="replace"), "STDERR": ran.stderr.decode(errors="replace")}
    return False, {"message": message, "exit_code": ran.status, **logs}


def why_it_failed(command: str, ran: runner.Ran) -> str:
    return f"`{command}` failed: {ran.reason or f'it exited with status {ran.status}'}."


def occurs(pattern: str, output: str) -> bool:
    """A pattern is plain text, a glob over the whole output, or a regular expression, by the characters in it."""
    if _REGEX_ONLY.isdisjoint(pattern) and ("*" in pattern or "?" in pattern):
        return fnmatchcase(output, pattern)
    try:
        return re.search(pattern, output) is not None
    except re.error:
        return pattern in output


class BashScriptChecker(Checker):
    def __init__(
        self,
        cmd: str,
        arguments: list[str | int | float] | None = None,
        pass_pattern: dict[str, Any] | None = None,
        fail_pattern: dict[str, Any] | None = None,
        need_human_check: bool = False,
        timeout: float = 0,
        **_: Any,
    ) -> None:
        self.cmd, self.timeout = [cmd, *map(str, arguments or ())], timeout
        self.pass_pattern, self.fail_pattern = pass_pattern or {}, fail_pattern or {}
        self.set_human_check_needed(need_human_check)

    def do_check(self, timeout: float = 0, **_: Any) -> Result:
        bounds = runner.Bounds(timeout or max(self.timeout, 0) or self.stage.seconds)
        ran = runner.run(self.cmd, bounds, cwd=self.workspace, cancelled=self.stage.cancelled)
        output = ran.output
        for pattern, message in self.fail_pattern.items():
            if not ran.fault and occurs(pattern, output):
                return failed_run(message, ran)
        if ran.status != 0:
            unsplit = ran.fault == "not_found" and " " in self.cmd[0]
            advice = " No shell runs it: `cmd` is the program alone, and the rest goes in `arguments`." * unsplit
            return failed_run(why_it_failed(shlex.join(self.cmd), ran) + advice, ran)
        met = (message for pattern, message in self.pass_pattern.items() if occurs(pattern, output))
        return True, {"message": next(met, "The command succeeded.")}
