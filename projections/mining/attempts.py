"""Follows a session's calls: which commands ran, which failed, and what then worked."""

import json
import re
from collections.abc import Iterator

import msgspec

from forge.events.hosts.tools import Call, Edit, Shell
from forge.events.model import Data, Event
from forge.events.recent import remember
from forge.projections.calls import vocabulary
from forge.projections.calls.failures import SHELL
from forge.projections.calls.outcomes import outcome_of
from forge.projections.calls.shell import Clause, clauses_of
from forge.projections.calls.spelling import mentions
from forge.projections.mining import corrections
from forge.projections.mining.guards import is_refusal
from forge.projections.mining.needs import needs_of
from forge.projections.mining.remedies import Change, Failure, remedy
from forge.projections.mining.retries import has_another_target, is_another_way, is_same_folder
from forge.projections.mining.signatures import LINT_RULE, signature_of

_LOOK_AHEAD = 8
_REMEMBERED_FIXES = 8
_TRIMMING = re.compile(r"2>&1|2>/dev/null|\| *(?:tail|head)(?: +-\w+)*(?: +\d+)?")
# What changes only how much of the output is shown.
_SHOWING = re.compile(
    r"""\| *(?:e?grep|rg|wc|tee|cat|sort|cut)\b(?:'[^']*'|"[^"]*"|[^;&|\n'"])*|(?:;|&&) *echo [^;&|>\n]*$"""
    r"| [12&]?>>? *[\w./$-]+| (?:-v+|-q|--verbose|--quiet)(?= |$)"
)


class Attempt(msgspec.Struct):
    """One shell call with its outcome."""

    position: int
    turn: int
    at: int
    call: Shell
    reported: bool = False  # it has had a result, though perhaps only that it is running
    programs: list[str] = []  # the names of its clauses that are not routine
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


class _Open(msgspec.Struct):
    attempt: Attempt
    calls_left: int = _LOOK_AHEAD
    edited: bool = False
    between: list[Shell] = []


class _Fixed(msgspec.Struct):
    attempt: Attempt
    calls_since: int = 0
    answered: bool = False  # the user has spoken since


class Follower(msgspec.Struct):
    cwd: str = ""
    calls: dict[str, Attempt] = {}  # a finished one stays a while, since a poll may report its end later
    unfixed: list[_Open] = []
    fixed: list[_Fixed] = []  # the user may yet object

    def take(self, turn: int, event: Event, call: Call | None) -> Iterator[Attempt]:
        """The attempts that this event completes or changes. `call` is what it is, if it is one."""
        data = event.data
        if event.type == "session/start":
            self.cwd = self.cwd or data.get("cwd") or ""
        elif call:
            self.calls.pop(data["call"], None)
            if isinstance(call, Shell):
                remember(self.calls, data["call"], Attempt(event.position, turn, event.time, call), most=24)
            for each in self.unfixed:
                each.calls_left -= 1
                each.edited |= isinstance(call, Edit)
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
            tries = (clauses_of(failure.call.command), clauses_of(declined.call.command))
            again = is_another_way(*tries, failure.line, moved=False)
            if again and (found := remedy(_failure(failure), [], declined.call)):
                yield msgspec.structs.replace(failure, changes=found.changes, objected=True)

    def _finish(self, attempt: Attempt, result: Data) -> Iterator[Attempt]:
        outcome, output = outcome_of(attempt.call, result, late=attempt.reported), result["output"]
        if outcome.stop in ("declined", "unpermitted", "cancelled", "invalid"):
            yield from self._declined(attempt) if outcome.stop == "declined" else ()
            return
        clauses, attempt.reported = clauses_of(attempt.call.command), True
        attempt.programs = [vocabulary.name(clause) for clause in clauses if not vocabulary.is_routine(clause)]
        attempt.needs = needs_of(clauses, self.cwd)
        attempt.output_chars += len(output)
        if outcome.diagnosis:
            attempt.failed, attempt.line, attempt.signature = True, outcome.line, signature_of(outcome.diagnosis)
            # A second try at what a guard refused is still a way round it, whatever its own error.
            again = outcome.status == "denied" or any(
                each.attempt.refused and {*each.attempt.programs} & {*attempt.programs} for each in self.unfixed
            )
            attempt.refused = bool(attempt.signature) and (again or is_refusal(attempt.line, output))
        yield attempt
        # What fixes a lint finding is an edit; a changed command that passes has only looked away.
        if attempt.signature and not attempt.signature.startswith(LINT_RULE):
            self.unfixed.append(_Open(attempt))
        elif self.unfixed and outcome.status == "ok":
            yield from self._fixed_by(attempt, clauses, output)
        elif outcome.status in ("running", "unknown"):
            # It proves nothing, but may be why a later call works.
            for each in self.unfixed:
                each.edited |= any(map(_edits, clauses))
                if outcome.status == "unknown" and not {*each.attempt.programs} & {*attempt.programs}:
                    each.between += [attempt.call] * any(map(vocabulary.changes_state, clauses))

    def _fixed_by(self, success: Attempt, clauses: list[Clause], output: str) -> Iterator[Attempt]:
        for each in [each for each in self.unfixed if each.attempt.position < success.position]:
            failure = each.attempt
            if failure.line in output:
                continue
            failed_clauses = clauses_of(failure.call.command)
            before, after = failure.call.folder, success.call.folder
            if before and after and not is_same_folder(before, after, failure.line):
                continue
            if _is_a_rerun(failure, success):
                failure.transient = not each.edited and not each.between
            elif not is_another_way(failed_clauses, clauses, failure.line, moved=before != after):
                each.edited |= any(map(_edits, clauses))
                if any(map(vocabulary.changes_state, clauses)):
                    each.between += [] if has_another_target(failed_clauses, clauses, failure.line) else [success.call]
                continue
            # After an edit, the code was the fix.
            if not (each.edited or failure.transient) and (
                found := remedy(_failure(failure), each.between, success.call)
            ):
                failure.worked = "\n".join([*found.before, success.call.command + _new_settings(failure, success)])
                failure.changes = found.changes
                self.fixed = [*self.fixed[1 - _REMEMBERED_FIXES :], _Fixed(failure)]
            self.unfixed.remove(each)
            yield failure


def _failure(attempt: Attempt) -> Failure:
    return Failure(attempt.call, attempt.line, attempt.refused)


def _trimmed(command: str) -> str:
    return " ".join(_TRIMMING.sub("", command).split())


def _new_settings(failure: Attempt, success: Attempt) -> str:
    if success.call.settings in (failure.call.settings, []):
        return ""
    return f"  # with {json.dumps({each.name: each.value for each in success.call.settings}, ensure_ascii=False)}"


def _is_a_rerun(failure: Attempt, success: Attempt) -> bool:
    """Showing more or less of the output changes nothing, unless the error was about that part."""
    before, after = _trimmed(failure.call.command), _trimmed(success.call.command)
    if failure.call.settings != success.call.settings:
        return False
    if before == after:
        return True
    blamed = any(mentions(failure.line, word) for part in _SHOWING.findall(before) for word in part.split()[:2])
    same = _SHOWING.sub("", before).split() == _SHOWING.sub("", after).split()
    return same and not (blamed or SHELL.match(failure.line))


def _edits(clause: Clause) -> bool:
    writes_text = (
        clause.program in ("cat", "echo", "printf") and clause.writes and not clause.writes.startswith("/dev/")
    )
    return bool(writes_text) or vocabulary.edits_files(clause)
