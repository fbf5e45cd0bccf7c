"""Which expert the settings name, and running its program."""

import os
import shlex
import shutil
import tempfile
import time
from dataclasses import dataclass
from threading import Event

from forge.actions.runner import Bounds, Ran, absolute_path, run
from forge.config.errors import ForgeError
from forge.config.settings import Settings

WHYAI = "whyai"
_FAULTS = {
    "not_found": ("EXECUTABLE_NOT_FOUND", "Install it, or give its path in the setting `consult_command`."),
    "timeout": ("TIMEOUT", "The service may still finish and bill it. The setting is `consult_timeout_ms`."),
    "overflow": ("OUTPUT_OVERFLOW", "See the settings `consult_stdout_max_bytes` and `consult_stderr_max_bytes`."),
    "cancelled": ("CANCELLED", "The service may still finish and bill it."),
}
# These would show the program where it was called from.
_CALLERS_OWN = ("PWD", "OLDPWD", "INIT_CWD", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


def is_configured(settings: Settings) -> bool:
    return bool(settings.consult_expert.strip() or settings.consult_command.strip())


def is_whyai(settings: Settings) -> bool:
    try:
        return configured(settings).name == WHYAI
    except ForgeError:
        return False


@dataclass(frozen=True)
class Expert:
    name: str
    command: list[str]
    settings: Settings

    def error(self, code: str, message: str, next_action: str = "") -> ForgeError:
        return ForgeError(f"{'WHYAI' if self.name == WHYAI else 'EXPERT'}_{code}", message, next_action)

    def program(self) -> str:
        first = self.command[0]
        # Its installer puts it in a folder that a host's PATH often lacks.
        fallback = os.path.expanduser("~/.local/bin/whyai") if first == WHYAI else first
        path = absolute_path()
        if found := shutil.which(first, path=path) or shutil.which(fallback, path=path):
            return found
        code, next_action = _FAULTS["not_found"]
        raise self.error(code, f"no program {first} was found that can be run", next_action)


def configured(settings: Settings) -> Expert:
    if not is_configured(settings):
        next_action = 'In config.toml, set `consult_expert = "whyai"`, or `consult_command` to a command line.'
        raise ForgeError("no_expert", "no expert is configured", next_action)
    name = settings.consult_expert.strip()
    try:
        words = shlex.split(settings.consult_command) or ([WHYAI] if name.lower() == WHYAI else [])
    except ValueError as error:
        raise _bad_command(f"cannot be split into words: {error}") from None
    if not words:
        raise _bad_command(f"is needed for the expert {name!r}")
    program = os.path.expanduser(words[0])
    if os.sep in program and not os.path.isabs(program):
        raise _bad_command("must start with a bare name or an absolute path")
    name = name or os.path.basename(program)
    return Expert(WHYAI if name.lower() == WHYAI else name, [program, *words[1:]], settings)


def _bad_command(problem: str) -> ForgeError:
    return ForgeError("bad_settings", f"`consult_command` {problem}", "Correct the setting.")


@dataclass(frozen=True)
class Channel:
    """The way to an expert, for the one caller whose turn it is."""

    expert: Expert
    lock: int
    cancelled: Event
    deadline: float | None = None  # on the monotonic clock, for all commands together

    def run(self, arguments: list[str], stdin: bytes = b"") -> Ran:
        """A run that ended by itself, with any status. No error quotes its output."""
        expert, settings = self.expert, self.expert.settings
        seconds = settings.consult_timeout_ms / 1000
        if self.deadline is not None:
            seconds = min(seconds, round(max(self.deadline - time.monotonic(), 0), 1))
        sizes = settings.consult_stdout_max_bytes, settings.consult_stderr_max_bytes
        bounds = Bounds(seconds, *sizes, settings.consult_grace_ms / 1000)
        command = [expert.program(), *expert.command[1:], *arguments]
        env = {name: value for name, value in os.environ.items() if name not in _CALLERS_OWN}
        # An expert may be an agent itself, which reads the folder that it starts in.
        with tempfile.TemporaryDirectory(prefix="forge-consult-", ignore_cleanup_errors=True) as empty:
            ran = run(command, bounds, stdin, cwd=empty, env=env, cancelled=self.cancelled, pass_fds=[self.lock])
        if ran.fault or ran.strays:
            code, next_action = _FAULTS.get(ran.fault or "", ("PROCESS_FAILED", "Run it yourself to see why."))
            error = expert.error(code, f"{expert.name}: {ran.reason or 'it left processes running'}", next_action)
            raise Survived(error.code, error.message, error.next_action) if ran.fault == "survived" else error
        return ran


class Survived(ForgeError):
    """Some of the expert's processes could not be stopped."""


def warnings(ran: Ran) -> list[str]:
    return ["The expert wrote to stderr; forge withholds that."] if ran.stderr.strip() else []
