"""Follows a session's calls: which commands ran, which failed, and what then worked."""

import json
import re
from collections.abc import Iterator

import msgspec

from forge.events.model import Data, Event
from forge.events.recent import remember
from forge.events.types import failed
from forge.projections.calls import vocabulary
from forge.projections.calls.shell import Step, steps_of
from forge.projections.mining import corrections
from forge.projections.mining.failures import NOT_RUN, diagnose
from forge.projections.mining.guards import is_refusal
from forge.projections.mining.needs import needs_of
from forge.projections.mining.remedies import Call, Change, Failure, remedy
from forge.projections.mining.retries import has_another_target, is_another_way, is_same_folder
from forge.projections.mining.signatures import LINT_RULE, SHELL
from forge.projections.mining.spelling import mentions

_LOOK_AHEAD = 8
_REMEMBERED_FIXES = 8
_DECLINED = re.compile(r"doesn't want to|rejected by user|User (?:denied|rejected)")
_EDITING = re.compile(r"edit|write(?!_std|_todo)|patch|replace", re.I)
_TRIMMING = re.compile(r"2>&1|2>/dev/null|\| *(?:tail|head)(?: +-\w+)*(?: +\d+)?")
# What changes only how much of the output is shown.
_SHOWING = re.compile(
    r"""\| *(?:e?grep|rg|wc|tee|cat|sort|cut)\b(?:'[^']*'|"[^"]*"|[^;&|\n'"])*|(?:;|&&) *echo [^;&|>\n]*$"""
    r"| [12&]?>>? *[\w./$-]+| (?:-v+|-q|--verbose|--quiet)(?= |$)"
)
_STATUS_DROPPED = re.compile(r"(?:\|\| *(?:true|:|echo [^;&|\n]*)|&)\s*$")
_SIGNS_OF_FAILURE = ("Traceback (most recent call last)", "error: could not compile")
# Arguments that do not change what a command does.
_INCIDENTAL = frozenset(
    {"command", "description", "justification", "code", "yield_time_ms", "max_output_tokens", "prefix_rule"}
)


class Attempt(msgspec.Struct):
    """One shell call with its outcome."""

    position: int
    turn: int
    at: int
    command: str
    parameters: Data  # its other ones, such as a sandbox's
    folder: str  # the one that the call names, if any
    programs: list[str] = []  # the names of its steps that are not routine
    needs: list[str] = []
    output_chars: int = 0
    failed: bool = False
    line: str = ""
    signature: str | None = None
    refused: bool = False  # by a guard
    worked: str | None = None  # the commands of its remedy, if that is safe
    changes: list[Change] = []  # of that remedy
    objected: bool = False  # the user does not want these changes, here or in any other session
    transient: bool = False  # the same thing worked when tried again

    @property
    def call(self) -> Call:
        return Call(self.command, self.parameters)


class _Open(msgspec.Struct):
    attempt: Attempt
    calls_left: int = _LOOK_AHEAD
    edited: bool = False
    between: list[Call] = []


class _Fixed(msgspec.Struct):
    attempt: Attempt
    calls_since: int = 0
    answered: bool = False  # the user has spoken since


class Follower(msgspec.Struct):
    cwd: str = ""
    calls: dict[str, Attempt] = {}  # a finished one stays a while, since a poll may report its end later
    unfixed: list[_Open] = []
    fixed: list[_Fixed] = []  # the user may yet object

    def take(self, turn: int, event: Event) -> Iterator[Attempt]:
        """The attempts that this event completes or changes."""
        data = event.data
        if event.type == "session/start":
            self.cwd = self.cwd or data.get("cwd") or ""
        elif event.type == "tool/call":
            self.calls.pop(data["call"], None)
            if call := call_of(data):
                folder = vocabulary.folder_of(data["input"])
                started = Attempt(event.position, turn, event.time, call.command, call.parameters, folder)
                remember(self.calls, data["call"], started, most=24)
            edits = bool(_EDITING.search(data["name"])) and "Todo" not in data["name"]
            for each in self.unfixed:
                each.calls_left -= 1
                each.edited |= edits
            self.unfixed = [each for each in self.unfixed if each.calls_left >= 0]
            for fix in self.fixed:
                fix.calls_since += 1
        elif event.type == "tool/result" and (attempt := self.calls.get(data["call"])):
            yield from self._finish(attempt, data)
        if self.fixed:
            yield from self._withdrawn(event)

    def _withdrawn(self, event: Event) -> Iterator[Attempt]:
        said = corrections.objection_in(event)
        for fix in self.fixed.copy() if said else ():
            attempt, just_now = fix.attempt, not fix.answered and fix.calls_since <= _LOOK_AHEAD
            named = corrections.names(said, " ".join(change.new for change in attempt.changes))
            attempt.objected = named or (just_now and corrections.is_bare(said))
            # One that may be about something else takes only this occurrence away.
            if attempt.objected or just_now:
                attempt.worked = None
                self.fixed.remove(fix)
                yield attempt
        for fix in self.fixed if event.type == "user/message" else ():
            fix.answered = True

    def _declined(self, declined: Attempt) -> Iterator[Attempt]:
        """Not letting a remedy run is an objection to it."""
        for failure in (each.attempt for each in self.unfixed):
            again = is_another_way(steps_of(failure.command), steps_of(declined.command), failure.line, moved=False)
            if again and (found := remedy(_failure(failure), [], declined.call)):
                yield msgspec.structs.replace(failure, changes=found.changes, objected=True)

    def _finish(self, attempt: Attempt, result: Data) -> Iterator[Attempt]:
        steps, output = steps_of(attempt.command), result["output"]
        if failed(result) and NOT_RUN.search(output[:300]):
            yield from self._declined(attempt) if _DECLINED.search(output[:300]) else ()
            return
        attempt.programs = [vocabulary.name(step) for step in steps if not vocabulary.is_routine(step)]
        attempt.needs = needs_of(steps, self.cwd)
        attempt.output_chars += len(output)
        if diagnosis := diagnose(steps, output, failed(result)):
            attempt.failed, attempt.line, attempt.signature = True, *diagnosis
            # A second try at what a guard refused is still a way round it, whatever its own error.
            again = any(
                each.attempt.refused and {*each.attempt.programs} & {*attempt.programs} for each in self.unfixed
            )
            attempt.refused = bool(attempt.signature) and (again or is_refusal(attempt.line, output))
        yield attempt
        # What fixes a lint finding is an edit; a changed command that passes has only looked away.
        if attempt.signature and not attempt.signature.startswith(LINT_RULE):
            self.unfixed.append(_Open(attempt))
        elif self.unfixed and not (
            attempt.failed
            or result.get("running")
            or result.get("stopped")
            or _may_have_failed(attempt.command, output)
        ):
            yield from self._fixed_by(attempt, steps, output)

    def _fixed_by(self, success: Attempt, steps: list[Step], output: str) -> Iterator[Attempt]:
        for each in [each for each in self.unfixed if each.attempt.position < success.position]:
            failure = each.attempt
            if failure.line in output:
                continue
            failed_steps = steps_of(failure.command)
            if failure.folder and success.folder and not is_same_folder(failure.folder, success.folder, failure.line):
                continue
            if _is_a_rerun(failure, success):
                failure.transient = not each.edited and not each.between
            elif not is_another_way(failed_steps, steps, failure.line, moved=failure.folder != success.folder):
                each.edited |= any(map(_edits, steps))
                if any(map(vocabulary.changes_state, steps)):
                    each.between += [] if has_another_target(failed_steps, steps, failure.line) else [success.call]
                continue
            # After an edit, the code was the fix.
            if not (each.edited or failure.transient) and (
                found := remedy(_failure(failure), each.between, success.call)
            ):
                failure.worked = "\n".join([*found.before, success.command + _new_parameters(failure, success)])
                failure.changes = found.changes
                self.fixed = [*self.fixed[1 - _REMEMBERED_FIXES :], _Fixed(failure)]
            self.unfixed.remove(each)
            yield failure


def call_of(call: Data) -> Call | None:
    """None unless it runs a command."""
    given = call["input"]
    if not isinstance(given.get("command"), str):
        return None
    others = ((key, value) for key, value in given.items() if key not in _INCIDENTAL)
    return Call(given["command"], {key: value if len(str(value)) < 300 else str(value)[:300] for key, value in others})


def _failure(attempt: Attempt) -> Failure:
    return Failure(attempt.call, attempt.line, attempt.refused)


def _may_have_failed(command: str, output: str) -> bool:
    silenced = "2>/dev/null |" in command and not output.strip()
    return silenced or bool(_STATUS_DROPPED.search(command[-80:])) or any(sign in output for sign in _SIGNS_OF_FAILURE)


def _trimmed(command: str) -> str:
    return " ".join(_TRIMMING.sub("", command).split())


def _new_parameters(failure: Attempt, success: Attempt) -> str:
    if success.parameters in (failure.parameters, {}):
        return ""
    return f"  # with {json.dumps(success.parameters, sort_keys=True, ensure_ascii=False)}"


def _is_a_rerun(failure: Attempt, success: Attempt) -> bool:
    """Showing more or less of the output changes nothing, unless the error was about that part."""
    before, after = _trimmed(failure.command), _trimmed(success.command)
    if failure.parameters != success.parameters:
        return False
    if before == after:
        return True
    blamed = any(mentions(failure.line, word) for part in _SHOWING.findall(before) for word in part.split()[:2])
    same = _SHOWING.sub("", before).split() == _SHOWING.sub("", after).split()
    return same and not (blamed or SHELL.match(failure.line))


def _edits(step: Step) -> bool:
    writes_text = step.program in ("cat", "echo", "printf") and step.writes and not step.writes.startswith("/dev/")
    return bool(writes_text) or vocabulary.edits_files(step)
