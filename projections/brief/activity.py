"""How a session's latest commands ended. That an error is still open cannot be known, so only the runs are told."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from forge.events.hosts.calls import SCRIPT_TOOLS, call_of
from forge.events.hosts.tools import Call, Edit, Read, Search, Shell
from forge.events.model import Event
from forge.projections.brief import requests
from forge.projections.brief.purposes import Purpose, covers, may_cover, purpose_of
from forge.projections.calls import failures, shell, verdicts, vocabulary
from forge.projections.calls.outcomes import Ended, Outcome
from forge.projections.calls.products import attempt_of
from forge.projections.calls.shell import Clause, clauses_of
from forge.projections.mining.repeatable import repeatable
from forge.projections.text import without_colour

_ERROR_LIFE = 30  # calls, past which an agent has dealt with an error in some way. A check keeps its verdict.
_KEEPS_FILES = frozenset({"status", "diff", "log", "show", "add", "commit", "push", "fetch", "branch", "rev-parse"})
# Tools of no known kind that, by their names, only plan, ask or look something up.
_ONLY_TALKS = re.compile(r"todo|^task(?:create|update|list|get)|plan|question|search|fetch|skill", re.I)
_FIXES = frozenset({"--fix", "fix", "--write", "-w", "-u", "format", "fmt"})
_TROUBLE = re.compile(r"^(?!-->|.*\b(?:warning|note):).")  # Not a warning, nor only a place.
_SUMS_UP = re.compile(r"\b(?:pass|ok\b|finished|built|complete|succe|checked|done|0 (?:issues|errors))", re.I)
_SAYS_FAILURE = re.compile(r"fail|error|panic|[1-9]\d* issues", re.I)
_SETS_ASIDE = re.compile(r"\bgit stash\b(?! (?:pop|apply|list|show|drop)).*\bgit stash (?:pop|apply)[^&;\n]*\s*$", re.S)


@dataclass
class Verdict:
    command: str
    checks: list[Purpose]  # its tests, lints and builds that have not run again
    # `erred` and `ended` are for a status that proves nothing, as behind a pipe: with a line of error, and without.
    word: Literal["passed", "exited", "failed", "erred", "ended"]
    line: str  # of its output
    # `perhaps` is after a subagent, or a command that may write.
    edited_since: Literal["no", "perhaps", "yes"] = "no"

    @property
    def is_bad(self) -> bool:
        return self.word in ("failed", "erred")


@dataclass
class Activity:
    """Each is in order of last use."""

    verdicts: list[Verdict] = field(default_factory=list)
    error: Verdict | None = None  # of a command that is no check, until another may have cured it
    commands: dict[str, None] = field(default_factory=dict)


def activity(events: Sequence[tuple[Event, Ended | None]]) -> Activity:
    found, left = Activity(), sum(bool(ended) for _, ended in events)
    waiting: dict[str, Event] = {}
    began: dict[str, int] = {}  # each call's place
    last_edit = -1
    for event, ended in events:
        if event.type == "user/message" and found.error and not requests.read(event.data["text"], False).is_idle:
            found.error = None
        elif event.type == "tool/call":
            waiting[event.data["call"]] = event
            began[event.data["call"]] = len(began)
        elif ended:
            waiting.pop(event.data["call"], None)
        if not ended or (ended.outcome.status == "denied" and not ended.outcome.diagnosis):
            continue
        left -= 1
        _age(found, *ended)
        place = began.get(event.data["call"], -1)
        if isinstance(ended.call, Edit):
            last_edit = max(last_edit, place)
        elif isinstance(ended.call, Shell):
            _note(found, ended.call, ended.outcome, event.data["output"])
            for each in found.verdicts[-1:] if place < last_edit else ():
                if each.command == ended.call.command and each.edited_since == "no":  # The agent edited while it ran.
                    each.edited_since = "perhaps"
        found.error = found.error if left < _ERROR_LIFE else None
    for event in waiting.values():  # It may have done its work by now.
        _age(found, call_of(event.data), Outcome("running"))
    passed = [verdict.command for verdict in found.verdicts if verdict.word == "passed"]
    found.commands = dict.fromkeys(repeatable(found.commands, events))
    allowed = repeatable(passed, ((event, ended and _without_settings(ended)) for event, ended in events))
    found.verdicts = [each for each in found.verdicts if each.word != "passed" or each.command in allowed]
    return found


def _without_settings(ended: Ended) -> Ended:
    """The brief does not show them, and a check that left the sandbox has still given its verdict."""
    return Ended(Shell(ended.call.command), ended.outcome) if isinstance(ended.call, Shell) else ended


def _age(found: Activity, call: Call, outcome: Outcome) -> None:
    if isinstance(call, Read | Search) or (not isinstance(call, Shell | Edit) and _ONLY_TALKS.search(call.name)):
        return
    clauses = clauses_of(call.command) if isinstance(call, Shell) else []
    if not (isinstance(call, Edit) or (clauses and all(map(_only_looks, clauses)))):
        found.error = None
    if not (fresh := [each for each in (*found.verdicts, found.error) if each and each.edited_since != "yes"]):
        return
    attempt = attempt_of(call, "", "") if outcome.status == "ok" else None
    edits = attempt and any(isinstance(call, Edit) or not path.startswith("/tmp/") for path in attempt.edits)
    for verdict in fresh if edits or not (clauses and all(map(_keeps_files, clauses))) else ():
        verdict.edited_since = "yes" if edits else "perhaps"


def _only_looks(clause: Clause) -> bool:
    looks = vocabulary.is_a_look_at_git(clause) or vocabulary.is_glue(clause)
    return looks and _keeps_files(clause) and not vocabulary.changes_state(clause)


def _keeps_files(clause: Clause) -> bool:
    if clause.writes not in ("", "/dev/null") or vocabulary.edits_files(clause):
        return False
    if clause.program == "git":
        return not _KEEPS_FILES.isdisjoint(vocabulary.subcommands(clause)[:1])
    if clause.program == "gh":
        return {"checkout", "merge", "clone", "download", "sync"}.isdisjoint(vocabulary.subcommands(clause))
    if vocabulary.is_glue(clause):
        writes = clause.program in ("tee", "rm", "cp", "mv", "ln", "touch", "source", ".", "awk")
        return not writes and {"-delete", "-exec", "--in-place"}.isdisjoint(clause.arguments)
    if vocabulary.only_asks(clause):
        return True
    fixes = not _FIXES.isdisjoint(part for word in clause.arguments for part in word.split(":"))
    return not fixes and bool(purpose_of(clause).kind)


def _note(found: Activity, call: Shell, outcome: Outcome, output: str) -> None:
    clauses = clauses_of(command := call.command)
    work = [clause for clause in clauses if not (vocabulary.is_routine(clause) or vocabulary.only_asks(clause))]
    folder = "".join(word for clause in clauses[:1] if clause.program == "cd" for word in clause.arguments[:1])
    checks = {clause: purpose for clause in work if not clause.piped and (purpose := purpose_of(clause, folder)).kind}
    # What the shell refuses to run has given no verdict.
    ran = [] if failures.SHELL.match(outcome.line.replace(":cd:", ":")) else list(checks.values())
    if ran and _SETS_ASIDE.search(command):  # It tried the code without the agent's changes.
        return
    shows_status = call.name not in SCRIPT_TOOLS and shell.shows_status(command)
    verdict = _verdict(command, ran, outcome, output, shows_status)
    if verdict and verdict.word == "ended" and [each for each in clauses if not each.piped][-1:] != list(checks)[-1:]:
        verdict = None  # The line is another command's.
    found.verdicts = [each for each in found.verdicts if _stands(each, ran, verdict)]
    for each in list(found.verdicts) if work and not (verdict and verdict.is_bad) else ():
        if each.is_bad and each.edited_since != "no" and each.line:
            # It still ended so, but this may have shown that error to be gone.
            if each.word == "erred" and not _SAYS_FAILURE.search(each.line):
                found.verdicts.remove(each)
            each.line = ""
    if verdict and ran:
        after = clauses[clauses.index(next(iter(checks))) + 1 :]
        verdict.edited_since = "no" if all(map(_keeps_files, after)) else "perhaps"
        found.verdicts.append(verdict)
    elif verdict and verdict.is_bad:
        # Everyday git is not worth recalling, but a push that failed is. One that prints `$?` is meant to fail.
        if "$?" not in command and (
            any(not each.piped for each in work) or any(map(vocabulary.changes_history, clauses))
        ):
            found.error = verdict
    elif outcome.status == "ok" and shows_status and work and not any(map(_posts, work)):
        found.commands.pop(command, None)
        found.commands[command] = None


def _posts(clause: Clause) -> bool:
    """A comment or the like, which is not to be sent twice."""
    sends = vocabulary.method_of(clause) != "GET" and "graphql" not in clause.arguments
    return clause.program in ("gh", "glab") and clause.arguments[:1] == ["api"] and sends


def _verdict(command: str, checks: list[Purpose], outcome: Outcome, output: str, shows_status: bool) -> Verdict | None:
    """None if it did not run to its end, or its end cannot be told."""
    if outcome.stop:
        return None
    if outcome.diagnosis and outcome.flagged and shows_status:
        return Verdict(command, checks, "failed", outcome.line)
    if outcome.diagnosis:
        # A run that passes may log errors, as a test of error handling does.
        errs = _TROUBLE.search(outcome.line) and (outcome.flagged or not verdicts.ends_well(output))
        return Verdict(command, checks, "erred", outcome.line) if errs else None
    if checks and (none := verdicts.no_tests_in(output)):
        return Verdict(command, checks, "ended", none)
    start, _, sifter = command.rpartition("|")
    only_last_hidden = len(checks) == 1 or (start and shell.shows_status(start) and not re.search("&&|;|\n", sifter))
    if outcome.status == "ok" and (shows_status or (only_last_hidden and verdicts.shows_a_pass(output))):
        return Verdict(command, checks, "passed", "")
    if shows_status and outcome.status == "unknown":  # Its output quotes a failure, or came after it was left running.
        return Verdict(command, checks, "exited", "") if checks else None
    last = without_colour(output[-400:]).strip().rpartition("\n")[2].strip()
    tells = not last or (_SUMS_UP.search(last) and last[0] != "(")  # A host's own remark is in parentheses.
    return Verdict(command, checks, "ended", last) if checks and outcome.status == "ok" and tells else None


def _stands(earlier: Verdict, ran: list[Purpose], later: Verdict | None) -> bool:
    """Whether it is still the latest word on its checks."""
    again = [each for each in earlier.checks if any(covers(purpose, each) for purpose in ran)]
    if earlier.word == "passed":
        earlier.checks = [each for each in earlier.checks if each not in again]
        return bool(earlier.checks) and not (again and later and later.is_bad)
    # Of any other chain it is not known which part ended how, so a new run of any part ends what can be said.
    if earlier.edited_since == "no":
        return not (again and later)
    return not (again or any(may_cover(purpose, each) for purpose in ran for each in earlier.checks))
