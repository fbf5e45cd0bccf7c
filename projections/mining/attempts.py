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
from forge.projections.mining.failures import LINT_RULE, NOT_RUN, diagnose
from forge.projections.mining.needs import needs_of

_LOOK_AHEAD = 8
_EDITING = re.compile(r"edit|write(?!_std|_todo)|patch|replace", re.I)
_WORD = re.compile(r"[\w-]+")
_TRIMMING = re.compile(r"2>&1|2>/dev/null|\| *(?:tail|head)(?: +-\w+)*(?: +\d+)?")
_STATUS_DROPPED = re.compile(r"\|\| *(?:true|:)\s*$")
_SIGNS_OF_FAILURE = ("Traceback (most recent call last)", "error: could not compile")
_ONLY_ASKING = frozenset({"help", "-help", "--help", "--version", "--dry-run"})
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
    options: str  # its other arguments, such as a sandbox's
    programs: list[str] = []  # the names of its steps that are not routine
    needs: list[str] = []
    output_chars: int = 0
    failed: bool = False
    line: str = ""
    signature: str | None = None
    worked: str | None = None  # what was changed and then worked
    transient: bool = False  # the same thing worked when tried again


class _Open(msgspec.Struct):
    attempt: Attempt
    calls_left: int = _LOOK_AHEAD
    edited: bool = False
    between: list[str] = []


class Follower(msgspec.Struct):
    cwd: str = ""
    calls: dict[str, Attempt] = {}  # a finished one stays a while, since a poll may report its end later
    unfixed: list[_Open] = []

    def take(self, turn: int, event: Event) -> Iterator[Attempt]:
        """The attempts that this event completes or changes."""
        data = event.data
        if event.type == "session/start":
            self.cwd = self.cwd or data.get("cwd") or ""
        elif event.type == "tool/call":
            self.calls.pop(data["call"], None)
            if isinstance(command := data["input"].get("command"), str):
                started = Attempt(event.position, turn, event.time, command, _options(data))
                remember(self.calls, data["call"], started, most=24)
            edits = bool(_EDITING.search(data["name"])) and "Todo" not in data["name"]
            for each in self.unfixed:
                each.calls_left -= 1
                each.edited |= edits
            self.unfixed = [each for each in self.unfixed if each.calls_left >= 0]
        elif event.type == "tool/result" and (attempt := self.calls.get(data["call"])):
            yield from self._finish(attempt, data)

    def _finish(self, attempt: Attempt, result: Data) -> Iterator[Attempt]:
        steps, output = steps_of(attempt.command), result["output"]
        if failed(result) and NOT_RUN.search(output[:300]):
            return
        attempt.programs = [vocabulary.name(step) for step in steps if not vocabulary.is_routine(step)]
        attempt.needs = needs_of(steps, self.cwd)
        attempt.output_chars += len(output)
        if diagnosis := diagnose(steps, output, failed(result)):
            attempt.failed, attempt.line, attempt.signature = True, *diagnosis
        yield attempt
        # What fixes a lint finding is an edit; a changed command that passes has only looked away.
        if attempt.signature and not attempt.signature.startswith(LINT_RULE):
            self.unfixed.append(_Open(attempt))
        elif not (attempt.failed or result.get("running") or _may_have_failed(attempt.command, output)):
            yield from self._fixed_by(attempt, steps, output)

    def _fixed_by(self, success: Attempt, steps: list[Step], output: str) -> Iterator[Attempt]:
        for each in [each for each in self.unfixed if each.attempt.position < success.position]:
            failure = each.attempt
            if failure.line in output:
                continue
            if (_trimmed(failure.command), failure.options) == (_trimmed(success.command), success.options):
                # After an edit, the code was the fix. After other commands, they were.
                failure.worked = (
                    None if each.edited or not each.between else "\n".join([*each.between, success.command])
                )
                failure.transient = not each.edited and not each.between
            elif _is_another_try(failure, success):
                changed_options = f"  # with {success.options}" * (success.options not in (failure.options, ""))
                failure.worked = None if each.edited else success.command + changed_options
            else:
                each.edited |= any(map(vocabulary.edits_files, steps))
                each.between += [success.command] if any(map(vocabulary.changes_state, steps)) else []
                continue
            self.unfixed.remove(each)
            yield failure


def _may_have_failed(command: str, output: str) -> bool:
    return bool(_STATUS_DROPPED.search(command[-20:])) or any(sign in output for sign in _SIGNS_OF_FAILURE)


def _trimmed(command: str) -> str:
    return " ".join(_TRIMMING.sub("", command).split())


def _options(call: Data) -> str:
    others = {key: value for key, value in call["input"].items() if key not in _INCIDENTAL}
    return json.dumps(others, sort_keys=True, ensure_ascii=False)[:300] if others else ""


def _is_another_try(failure: Attempt, success: Attempt) -> bool:
    """Nearly all the words of the failed command are in the one that worked, or most of both are shared."""
    before, after = (set(_WORD.findall(_trimmed(each.command[:2000]))) for each in (failure, success))
    shared = len(before & after)
    if not before or (failure.programs and not success.programs) or (after - before) & _ONLY_ASKING:
        return False
    similar = shared / len(before | after) >= 0.5 or (shared == len(before) and len(after) <= shared + 8)
    return similar and not _does_other_work(failure, success)


def _does_other_work(failure: Attempt, success: Attempt) -> bool:
    """The same program with another subcommand, as `git fetch` is to `git push`."""
    before, after = (
        [vocabulary.name(step).split() for step in steps_of(each.command) if not vocabulary.is_glue(step)]
        for each in (failure, success)
    )
    pairs = [(one, two) for one in before for two in after if one[:1] == two[:1]]
    return bool(pairs) and not any(one[: len(two)] == two[: len(one)] for one, two in pairs)
