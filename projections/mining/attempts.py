"""Follows a session's calls: which commands ran, which failed, and what then worked."""

import json
import re
from collections.abc import Iterator

import msgspec

from forge.events.hosts.calls import arguments, stop_of
from forge.events.hosts.tools import Call, Delegation, Edit, Read, Search, Shell, SkillLoad
from forge.events.model import Data, Event
from forge.events.recent import remember
from forge.events.types import failed
from forge.projections.calls import vocabulary
from forge.projections.calls.failures import SHELL, prints_content
from forge.projections.calls.outcomes import Outcome, outcome_of
from forge.projections.calls.shell import Clause, clauses_of
from forge.projections.calls.spelling import mentions
from forge.projections.mining import corrections, cures, forms, rules, symptoms
from forge.projections.mining.causes import DRIFT
from forge.projections.mining.guards import is_refusal
from forge.projections.mining.needs import Need, need_of
from forge.projections.mining.remedies import Change, Failure, remedy
from forge.projections.mining.retries import has_another_target, is_another_way, is_same_folder
from forge.projections.mining.rules import Rule
from forge.projections.mining.symptoms import Blame, Symptom
from forge.projections.text import without_colour

_LOOK_AHEAD = 8
_FAR_AHEAD = 60  # for a missing variable, which no edit in between supplies
_REMEMBERED_FIXES = 8
_LOG_CHARS = 1000
_ASTRAY = ("place", "slip", "lack", "usage", "program", "module", "unclear")  # what a wrong folder can cause
_TRIMMING = re.compile(r"2>&1|2>/dev/null|\| *(?:tail|head)(?: +-\w+)*(?: +\d+)?|^sleep \d+ *(?:&&|;)")
# What changes only how much of the output is shown.
_SHOWING = re.compile(
    r"""\| *(?:e?grep|rg|wc|tee|cat|sort|cut)\b(?:'[^']*'|"[^"]*"|[^;&|\n'"])*|(?:;|&&) *echo [^;&|>\n]*$"""
    r"| [12&]?>>? *[\w./$-]+| (?:-v+|-q|--verbose|--quiet)(?= |$)"
)


class Attempt(msgspec.Struct):
    """One shell call with its outcome, or another tool's failure, with the tool and its subject as the command."""

    position: int
    turn: int
    at: int
    call: Shell
    reported: bool = False  # it has had a result, though perhaps only that it is running
    programs: list[str] = []  # the names of its clauses that are not routine
    need: Need | None = None
    printed: str | None = None  # the start of its output, if it has a need and is fit to be an example
    output_chars: int = 0
    failed: bool = False
    line: str = ""
    signature: str | None = None
    blame: Blame | None = None
    rule: Rule | None = None  # what would have prevented it
    fallback: Rule | None = None
    shows: list[str] = []  # the `forms` that it vouches for
    skill: str = ""  # that it tried to load
    arguments: list[str] | None = None  # their names, if it is an MCP tool's
    refused: bool = False  # by a guard
    worked: str | None = None  # the commands of its remedy, if that is safe
    changes: list[Change] = []  # of that remedy
    objected: bool = False  # the user does not want these changes, here or in any other session
    transient: bool = False  # the same thing worked when tried again


class _Open(msgspec.Struct):
    attempt: Attempt
    moved_to: str  # where the shell was
    calls_since: int = 0
    edited: bool = False
    between: list[Shell] = []


class _Other(msgspec.Struct, array_like=True):
    position: int
    tool: str
    subject: str
    on_files: bool
    arguments: list[str] = []  # their names, if it is an MCP tool


class _Fixed(msgspec.Struct):
    attempt: Attempt
    calls_since: int = 0
    answered: bool = False  # the user has spoken since


class Follower(msgspec.Struct):
    cwd: str = ""
    calls: dict[str, Attempt] = {}  # those that have not ended
    others: dict[str, _Other] = {}  # the calls of other tools that await a result
    moved_to: str = ""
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
            else:
                remember(self.others, data["call"], _other(event, call), most=24)
            for each in self.unfixed:
                each.calls_since += 1
                each.edited |= isinstance(call, Edit)
            self.unfixed = [each for each in self.unfixed if each.calls_since <= _reach(each)]
            for fix in self.fixed:
                fix.calls_since += 1
        elif event.type == "tool/result" and (attempt := self.calls.get(data["call"])):
            if not (data.get("running") or stop_of(data) == "running"):
                del self.calls[data["call"]]
            yield from self._finish(attempt, data)
        elif event.type == "tool/result" and (ended := self.others.pop(data["call"], None)):
            yield from self._finish_other(ended, turn, event)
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
                attempt.rule = attempt.rule if attempt.objected or attempt.blame == "known" else None
                self.fixed.remove(fix)
                yield attempt
        for fix in self.fixed if event.type == "user/message" else ():
            fix.answered = True

    def _declined(self, declined: Attempt) -> Iterator[Attempt]:
        """Not letting a remedy run is an objection to it."""
        for failure in (each.attempt for each in self._near()):
            tries = (clauses_of(failure.call.command), clauses_of(declined.call.command))
            again = is_another_way(*tries, failure.line, moved=False)
            if again and (found := remedy(_failure(failure), [], declined.call)):
                yield msgspec.structs.replace(failure, changes=found.changes, objected=True)

    def _near(self) -> list[_Open]:
        return [each for each in self.unfixed if each.calls_since <= _LOOK_AHEAD and _is_the_shells(each.attempt)]

    def _finish_other(self, call: _Other, turn: int, result: Event) -> Iterator[Attempt]:
        skill, output = "" if call.on_files else call.subject, result.data["output"]
        if not (skill or failed(result.data)):
            yield from self._given_more(call) if call.arguments else ()
            return
        shown = Shell(f"{call.tool} {call.subject}".strip())
        attempt = Attempt(call.position, turn, result.time, shown, output_chars=len(output), skill=skill)
        outcome = outcome_of(Call(), result.data)
        if outcome.status == "ok":
            attempt.shows = [forms.skill(skill)]
            yield attempt
        elif symptom := symptoms.of_tool(call.tool, call.subject, output, outcome, call.on_files):
            yield _with_symptom(attempt, symptom)
            attempt.arguments = call.arguments if "__" in call.tool and symptom.blame != "refusal" else None
            self.unfixed += [_Open(attempt, "")] * (not _is_the_shells(attempt))

    def _given_more(self, call: _Other) -> Iterator[Attempt]:
        for each in [each for each in self.unfixed if each.attempt.call.command == call.tool]:
            failure = each.attempt
            added = [name for name in call.arguments if name not in (failure.arguments or ())]
            if cure := cures.of_tool(call.tool, added, failure.line):
                failure.rule, failure.changes = cure
                self._settle(each)
                yield failure

    def _finish(self, attempt: Attempt, result: Data) -> Iterator[Attempt]:
        outcome, output = outcome_of(attempt.call, result, late=attempt.reported), result["output"]
        if outcome.stop in ("declined", "cancelled"):
            yield from self._declined(attempt) if outcome.stop == "declined" else ()
            return
        symptom = symptoms.of_shell(attempt.call.command, output, outcome, self.cwd)
        if outcome.stop in ("unpermitted", "invalid") and not symptom:
            return
        clauses, attempt.reported = clauses_of(attempt.call.command), True
        attempt.programs = [vocabulary.name(clause) for clause in clauses if not vocabulary.is_routine(clause)]
        attempt.need = need_of(attempt.call.command, clauses, self.cwd) if clauses else None
        exemplary = attempt.need and (outcome.status == "ok" or _shows_a_log(clauses, outcome, output))
        exemplary = exemplary and not attempt.call.escalates
        attempt.printed = "\n".join(without_colour(output[:300]).strip().split("\n")[:6]) if exemplary else None
        attempt.output_chars += len(output)
        if outcome.diagnosis:
            attempt.failed, attempt.line = True, outcome.line
        place = cures.Place(self.cwd, self.moved_to)
        if symptom:
            _with_symptom(attempt, symptom)
            # A second try at what a guard refused is still a way round it, whatever its own error.
            again = outcome.status == "denied" or any(
                each.attempt.refused and {*each.attempt.programs} & {*attempt.programs} for each in self._near()
            )
            attempt.refused = bool(attempt.signature) and (again or is_refusal(attempt.line, output))
            if symptom.blame in _ASTRAY and cures.is_doubled(attempt.call, attempt.line, place):
                _as_drifted(attempt)
        elif outcome.status == "ok":
            attempt.shows = forms.worked(attempt.call.command, clauses)
        if not (symptom or outcome.flagged) and any(map(vocabulary.is_test, clauses)):
            attempt.shows += map(forms.printing, symptoms.printed_in_passing(output))
        if not (symptom and attempt.line.lower().count("cd:")):
            self.moved_to = cures.place_after(place, attempt.call)
        yield attempt
        if symptom:
            self.unfixed.append(_Open(attempt, place.moved_to))
        elif self.unfixed:
            yield from self._followed_by(attempt, clauses, outcome, output)

    def _followed_by(self, later: Attempt, clauses: list[Clause], outcome: Outcome, output: str) -> Iterator[Attempt]:
        earlier = [each for each in self.unfixed if each.attempt.position < later.position]
        earlier = [each for each in earlier if each.attempt.line not in output]
        if outcome.status == "ok":
            yield from self._fixed_by(later, clauses, [each for each in self._near() if each in earlier])
        elif outcome.status in ("running", "unknown"):
            # It proves nothing, but may be why a later call works.
            for each in self._near():
                each.edited |= any(map(_edits, clauses))
                if outcome.status == "unknown" and not {*each.attempt.programs} & {*later.programs}:
                    each.between += [later.call] * any(map(vocabulary.changes_state, clauses))
        for each in earlier if outcome.status in ("ok", "failed", "unknown") else ():
            if cure := self._cure(each, later.call, output, outcome.status == "ok"):
                failure = each.attempt
                if cure.rule is cures.DRIFTED:
                    _as_drifted(failure)
                failure.rule, failure.changes = cure.rule, failure.changes or cure.changes
                self._settle(each)
                yield failure

    def _cure(self, each: _Open, later: Shell, output: str, succeeded: bool) -> cures.Cure | None:
        failure = each.attempt
        if failure.skill:
            return (
                cures.of_skill(failure.skill, later) if succeeded and "agent type" not in failure.line.lower() else None
            )
        if failure.blame in (None, "known") or not _is_the_shells(failure) or failure.transient:
            return None
        place = cures.Place(self.cwd, each.moved_to)
        if failure.blame in _ASTRAY and not each.edited and cures.had_drifted(failure.call, place, later):
            return cures.Cure(cures.DRIFTED, [])
        if failure.rule or not failure.signature or not failure.blame:
            return None
        return cures.of(
            _failure(failure), failure.blame, cures.Since(each.between, each.edited), later, output, succeeded
        )

    def _settle(self, each: _Open) -> None:
        self.unfixed = [other for other in self.unfixed if other is not each]
        if each.attempt.changes and all(fix.attempt is not each.attempt for fix in self.fixed):
            self.fixed = [*self.fixed[1 - _REMEMBERED_FIXES :], _Fixed(each.attempt)]

    def _fixed_by(self, success: Attempt, clauses: list[Clause], failures: list[_Open]) -> Iterator[Attempt]:
        for each in failures:
            failure = each.attempt
            failed_clauses = clauses_of(failure.call.command)
            before, after = failure.call.folder, success.call.folder
            if before and after and not is_same_folder(before, after, failure.line):
                continue
            if _is_a_rerun(failure, success):
                failure.transient = not each.edited and not each.between and failure.blame != "known"
                failure.blame = "code" if each.edited and failure.blame in ("unclear", "lack") else failure.blame
            elif not is_another_way(failed_clauses, clauses, failure.line, moved=before != after):
                each.edited |= any(map(_edits, clauses))
                if any(map(vocabulary.changes_state, clauses)):
                    each.between += [] if has_another_target(failed_clauses, clauses, failure.line) else [success.call]
                continue
            # After an edit, the code was the fix.
            if (
                failure.signature
                and not (each.edited or failure.transient)
                and (found := remedy(_failure(failure), each.between, success.call))
            ):
                failure.worked = "\n".join([*found.before, success.call.command + _new_settings(failure, success)])
                failure.changes = found.changes
                failure.rule = failure.rule or rules.of_changes(found.changes, failed_clauses, failure.line, self.cwd)
            self._settle(each)
            yield failure


def _other(event: Event, call: Call) -> _Other:
    subject = call.skill if isinstance(call, SkillLoad) else next(iter(call.paths), "")
    if isinstance(call, Delegation):
        subject = call.agent[:60]
    names = [*arguments(event.data)][:20] if "__" in call.name else []
    return _Other(event.position, call.name, subject, isinstance(call, Read | Edit | Search), names)


def _shows_a_log(clauses: list[Clause], outcome: Outcome, output: str) -> bool:
    """The failures in a log leave the call's outcome unknown, but a call that could not fetch it says little."""
    return outcome.status == "unknown" and len(output) > _LOG_CHARS and prints_content(clauses)


def _is_the_shells(attempt: Attempt) -> bool:
    return not attempt.skill and attempt.arguments is None


def _reach(failure: _Open) -> int:
    """After an edit, nothing more can be learned about a failure that did not blame the call."""
    if failure.edited and failure.attempt.blame in ("code", "place"):
        return 0
    return _FAR_AHEAD if failure.attempt.blame == "variable" else _LOOK_AHEAD


def _with_symptom(attempt: Attempt, symptom: Symptom) -> Attempt:
    attempt.failed = True
    attempt.line, attempt.blame, attempt.signature, attempt.rule, attempt.fallback = symptom
    return attempt


def _as_drifted(attempt: Attempt) -> None:
    attempt.signature, attempt.rule = attempt.signature or DRIFT.title, cures.DRIFTED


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
    return vocabulary.writes_text(clause) or vocabulary.edits_files(clause)
