"""What a session's latest calls say: which files it touched, what worked, and what still fails."""

from dataclasses import dataclass, field
from typing import Any

from forge.events.hosts.tools import Call, Edit, Shell
from forge.events.model import Event
from forge.projections.calls import vocabulary
from forge.projections.calls.files import files_of, first_clauses
from forge.projections.calls.outcomes import Outcome, with_outcomes
from forge.projections.calls.shell import Clause
from forge.projections.mining.repeatable import repeatable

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
    read = list(with_outcomes(events))
    finished = [ended for _, ended in read if ended]
    found = Activity()
    for index, (call, outcome) in enumerate(finished):
        recent = len(finished) - index <= _ERROR_LIFE
        if isinstance(call, Shell):
            _note_command(found, call.command, outcome, recent)
        elif isinstance(call, Edit):
            _note_edit(found, call, outcome, recent)
        for path, edited in () if outcome.flagged or outcome.stop else files_of(call):
            found.files[path] = found.files.pop(path, False) or edited
    found.commands = dict.fromkeys(repeatable(found.commands, read))
    return found


def _note_command(found: Activity, command: str, outcome: Outcome, recent: bool) -> None:
    clauses = first_clauses(command)
    work = [clause for clause in clauses if not vocabulary.is_routine(clause)]
    # Everyday git is not worth recalling, but a push that still fails is.
    tried = [clause for clause in clauses if clause in work or vocabulary.changes_history(clause)]
    if outcome.diagnosis and tried and recent:
        # What a command's output is piped into is seldom what failed.
        blamed = [clause for clause in tried if not clause.piped] or tried
        _put(found.errors, _purpose(blamed[-1]), (command, outcome.line))
    if outcome.status != "ok":
        return
    for failure in [each for each in found.errors if isinstance(each, tuple)]:
        if any(_covers(_purpose(clause), failure) for clause in tried):
            del found.errors[failure]
    if not all(map(vocabulary.only_asks, work)) and "\n" not in command.strip():
        _put(found.commands, command, None)


def _purpose(clause: Clause) -> tuple[str, ...]:
    """The program, its subcommands and its targets: all but options. Only asking is a purpose of its own."""
    words = (word for word in clause.arguments if not word.startswith("-"))
    return (clause.program + "?" * vocabulary.only_asks(clause), *words)


def _covers(worked: tuple[str, ...], tried: tuple[str, ...]) -> bool:
    """`cargo test` covers `cargo test upload`, and `pytest` covers `pytest a.py`, but `make` not `make lint`."""
    if tried[: len(worked)] != worked:
        return False
    return len(worked) > 1 or len(tried) == 1 or not tried[1].isalpha()


def _note_edit(found: Activity, call: Call, outcome: Outcome, recent: bool) -> None:
    for path in call.paths:
        if outcome.status == "ok":
            found.errors.pop(path, None)
        elif outcome.diagnosis and recent:
            _put(found.errors, path, (f"{call.name} {path}", outcome.line))


def _put(recent: dict[Any, Any], key: object, value: object) -> None:
    recent.pop(key, None)
    recent[key] = value
