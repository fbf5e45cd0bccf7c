"""What a session's latest calls say: which files it touched, what worked, and what still fails."""

import re
from dataclasses import dataclass, field
from typing import Any

from forge.events.model import Data, Event
from forge.events.types import failed
from forge.projections.calls import vocabulary
from forge.projections.calls.shell import Step
from forge.projections.calls.touched import command_files, first_steps, tool_files
from forge.projections.mining.repeatable import repeatable

_INQUIRIES = frozenset({"--help", "--version"})  # These options run nothing, so they prove nothing.
_DIAGNOSTIC = re.compile(r"error|fail|fatal|panic|exception|denied|not found|no such|cannot", re.I)
_REJECTED = re.compile(r"doesn't want to proceed|interrupted|aborted by user|cancel|sibling tool call", re.I)
# Past this many further calls, an agent has dealt with an error in some way.
_ERROR_LIFE = 30


@dataclass
class Activity:
    """Each dict is in order of last use."""

    files: dict[str, bool] = field(default_factory=dict)  # whether it was edited
    commands: dict[str, None] = field(default_factory=dict)
    # By purpose, or by an edited file's path: what was attempted, and the diagnostic.
    errors: dict[tuple[str, ...] | str, tuple[str, str]] = field(default_factory=dict)


def activity(events: list[Event]) -> Activity:
    calls, finished = {}, []
    for event in events:
        if event.type == "tool/call":
            calls[event.data["call"]] = event.data
        elif event.type == "tool/result" and (call := calls.get(event.data["call"])):
            finished.append((call, event.data))
    found = Activity()
    for index, (call, result) in enumerate(finished):
        command = call["input"].get("command")
        recent = len(finished) - index <= _ERROR_LIFE
        if isinstance(command, str):
            _note_command(found, command, result, recent)
        else:
            _note_file_call(found, call, result, recent)
    found.commands = dict.fromkeys(repeatable(found.commands, events))
    return found


def _note_command(found: Activity, command: str, result: Data, recent: bool) -> None:
    steps = first_steps(command)
    work = [step for step in steps if not vocabulary.is_routine(step)]
    # Everyday git is not worth recalling, but a push that still fails is.
    purposes = [_purpose(step) for step in steps if step in work or vocabulary.changes_history(step)]
    if failed(result):
        found.commands.pop(command, None)
        if purposes and recent and not _REJECTED.search(result["output"][:200]):
            _put(found.errors, purposes[-1], (command, _diagnostic(result["output"])))
        return
    for tried in list(found.errors):
        if isinstance(tried, tuple) and any(_covers(purpose, tried) for purpose in purposes):
            del found.errors[tried]
    if work and "\n" not in command.strip():
        _put(found.commands, command, None)
    for path, edited in command_files(command):
        _touch(found, path, edited)


def _purpose(step: Step) -> tuple[str, ...]:
    """The program, its subcommands and its targets: all but options."""
    return (step.program, *(word for word in step.arguments if not word.startswith("-") or word in _INQUIRIES))


def _covers(worked: tuple[str, ...], tried: tuple[str, ...]) -> bool:
    """`cargo test` covers `cargo test upload`, and `pytest` covers `pytest a.py`, but `make` not `make lint`."""
    if tried[: len(worked)] != worked:
        return False
    return len(worked) > 1 or len(tried) == 1 or not tried[1].isalpha()


def _note_file_call(found: Activity, call: Data, result: Data, recent: bool) -> None:
    for path, edits in tool_files(call):
        if not failed(result):
            _touch(found, path, edits)
            if edits:
                found.errors.pop(path, None)
        elif edits and recent and not _REJECTED.search(result["output"][:200]):
            _put(found.errors, path, (f"{call['name']} {path}", _diagnostic(result["output"])))


def _touch(found: Activity, path: str, edited: bool) -> None:
    found.files[path] = found.files.pop(path, False) or edited


def _put(recent: dict[Any, Any], key: object, value: object) -> None:
    recent.pop(key, None)
    recent[key] = value


def _diagnostic(output: str) -> str:
    lines = [line.strip() for line in output[-4000:].splitlines() if line.strip()]
    return next((line for line in reversed(lines) if _DIAGNOSTIC.search(line)), lines[-1] if lines else "")
