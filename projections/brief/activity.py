"""What a session's latest calls say: which files it touched, what worked, and what still fails."""

import re
from dataclasses import dataclass, field
from posixpath import join, normpath
from typing import Literal

from forge.events.hosts.tools import Call, Edit, Read, Search, Shell
from forge.events.model import Event
from forge.projections.brief import requests
from forge.projections.brief.purposes import Purpose, covers, purpose_of
from forge.projections.calls import failures, vocabulary
from forge.projections.calls.files import files_of, first_clauses
from forge.projections.calls.outcomes import Outcome, with_outcomes
from forge.projections.calls.products import attempt_of
from forge.projections.calls.shell import Clause, clauses_of
from forge.projections.mining.repeatable import repeatable

# Past this many further calls, an agent has dealt with an error in some way. A check keeps its verdict.
_ERROR_LIFE = 30
_KEEPS_FILES = frozenset({"status", "diff", "log", "show", "add", "commit", "push", "fetch", "branch", "rev-parse"})
# Tools of no known kind that, by their names, only plan, ask or look something up.
_ONLY_TALKS = re.compile(r"todo|^task(?:create|update|list|get)|plan|question|search|fetch|skill", re.I)
_MAY_LACK = re.compile(r"2> ?/dev/null|\|\|")
_DELETED = re.compile(r"^D (\S.*)", re.M)  # as a patch reports it
_FIXES = frozenset({"--fix", "fix", "--write", "-w", "-u", "format", "fmt"})


@dataclass
class Verdict:
    tried: str  # a command, or a tool and a path
    purposes: list[Purpose]
    error: str | None = None  # the diagnostic line
    # `perhaps` is after a subagent, or a command that may write.
    edited_since: Literal["no", "perhaps", "yes"] = "no"

    @property
    def is_check(self) -> bool:
        """What the shell refuses to run has given no verdict."""
        refused = self.error and failures.SHELL.match(self.error.replace(":cd:", ":"))
        return any(purpose.is_check for purpose in self.purposes) and not refused

    @property
    def outlasts_request(self) -> bool:
        """Any other error was a step on the way, such as a probe, and is over when the person asks for new work."""
        return self.is_check or any(map(vocabulary.changes_history, clauses_of(self.tried)))


@dataclass
class Activity:
    """Each is in order of last use."""

    files: dict[str, bool] = field(default_factory=dict)  # whether it was edited
    folders: dict[str, None] = field(default_factory=dict)  # that those calls were told to run in
    commands: dict[str, None] = field(default_factory=dict)
    verdicts: list[Verdict] = field(default_factory=list)  # checks that passed, and all that still fails


def activity(events: list[Event]) -> Activity:
    read = list(with_outcomes(events))
    left = sum(bool(ended) for _, ended in read)
    found, here = Activity(), ""
    for event, ended in read:
        if event.type == "session/start":
            here = event.data.get("movedTo") or here
        elif event.type == "user/message" and not event.data.get("joins"):
            lasting = [each for each in found.verdicts if each.error is None or each.outlasts_request]
            if lasting != found.verdicts and requests.read(event.data["text"], False).sets_goal:
                found.verdicts = lasting
        if not ended:
            continue
        (call, outcome), recent = ended, left <= _ERROR_LIFE
        left -= 1
        _age(found.verdicts, call, outcome)
        if isinstance(call, Shell):
            _note_command(found, call.command, outcome, recent)
        elif isinstance(call, Edit):
            _note_edit(found, call, outcome, recent)
        if not (outcome.flagged or outcome.stop):
            _note_files(found, call, join(here, call.folder), event.data["output"])
    passed = [verdict.tried for verdict in found.verdicts if verdict.error is None]
    allowed = repeatable([*found.commands, *passed], read)
    found.commands = dict.fromkeys(each for each in allowed if each in found.commands)
    found.verdicts = [each for each in found.verdicts if each.error is not None or each.tried in allowed]
    return found


def _note_files(found: Activity, call: Call, folder: str, output: str) -> None:
    files, gone = files_of(call), _DELETED.findall(output) if "Updated the following" in output[:200] else []
    if isinstance(call, Shell) and (files or "rm " in call.command or "mv " in call.command):
        clauses = first_clauses(call.command)
        if _MAY_LACK.search(call.command) or "No such file" in output:  # It may have tried one that is not there.
            files = [(path, edited) for path, edited in files if edited]
        moves = [clause for clause in clauses if clause.program in ("cd", "pushd")]
        if moves:
            target = "".join(moves[0].arguments[:1]) if moves == clauses[:1] else "$"
            if not target or re.search("^-|[$~`]", target):  # It is not known where the rest ran.
                files, clauses = [file for file in files if file[0].startswith("/")], []
            folder = join(folder, target)
        gone += [path for clause in clauses for path in _removed(clause)]
    for path, edited in files:
        path = path if path.startswith(("/", "~")) else normpath(join(folder, path))
        found.folders[call.folder] = None
        found.files[path] = found.files.pop(path, False) or edited
    for path in gone:
        path = normpath(join(folder, path))
        # The session's folder is not known here, so a relative path stands for any that ends with it.
        inside = f"/{path.strip('/')}/"
        found.files = {each: edited for each, edited in found.files.items() if inside not in f"/{each}/"}


def _removed(clause: Clause) -> list[str]:
    program, *words = (clause.program == "git" and clause.arguments) or [clause.program, *clause.arguments]
    paths = [word for word in words if word[:1] != "-"]
    return paths if program == "rm" and "--cached" not in words else paths[:-1] if program == "mv" else []


def _age(verdicts: list[Verdict], call: Call, outcome: Outcome) -> None:
    fresh = [verdict for verdict in verdicts if verdict.edited_since != "yes"]
    if not fresh or isinstance(call, Read | Search) or outcome.status == "denied":
        return
    if not isinstance(call, Shell | Edit) and _ONLY_TALKS.search(call.name):
        return
    attempt = attempt_of(call, "", "") if outcome.status == "ok" else None
    if attempt and not all(path.startswith("/tmp/") and isinstance(call, Shell) for path in attempt.edits):
        for verdict in fresh:
            verdict.edited_since = "yes"
    elif not (isinstance(call, Shell) and all(map(_keeps_files, clauses_of(call.command)))):
        for verdict in fresh:
            verdict.edited_since = "perhaps"


def _keeps_files(clause: Clause) -> bool:
    if clause.writes not in ("", "/dev/null") or vocabulary.edits_files(clause):
        return False
    if clause.program == "git":
        return not _KEEPS_FILES.isdisjoint(vocabulary.subcommands(clause))
    if clause.program == "gh":
        return {"checkout", "merge", "clone", "download", "sync"}.isdisjoint(vocabulary.subcommands(clause))
    if vocabulary.is_glue(clause):
        return clause.program not in ("tee", "rm", "cp", "mv", "ln", "touch", "source", ".", "awk")
    fixes = not _FIXES.isdisjoint(part for word in clause.arguments for part in word.split(":"))
    return not fixes and purpose_of(clause).is_check


def _note_command(found: Activity, command: str, outcome: Outcome, recent: bool) -> None:
    if outcome.status == "denied" and not outcome.diagnosis:
        return
    is_line = "\n" not in command.strip()
    clauses = first_clauses(command) if is_line and len(command) <= 400 else clauses_of(command)
    work = [clause for clause in clauses if not vocabulary.is_routine(clause)]
    # Everyday git is not worth recalling, but a push that still fails is.
    tried = [clause for clause in clauses if clause in work or vocabulary.changes_history(clause)]
    # What a command's output is piped into is seldom what failed.
    purposes = [purpose_of(clause) for clause in [each for each in tried if not each.piped] or tried]
    checks = [purpose for purpose in purposes if purpose.is_check]
    verdict = Verdict(command, checks or purposes, outcome.line if outcome.diagnosis else None)
    if checks and not all(map(_keeps_files, clauses[[purpose_of(c).is_check for c in clauses].index(True) + 1 :])):
        verdict.edited_since = "perhaps"
    found.verdicts = [each for each in found.verdicts if not _is_outdated(each, purposes, outcome)]
    if not checks and clauses and (vocabulary.is_browsing(clauses[0]) or vocabulary.only_asks(clauses[0])):
        return  # It only looked, and an agent does not come back to a look that failed.
    if outcome.diagnosis and not verdict.is_check and not outcome.flagged and re.search(r"\$[?(]|`", command):
        return  # It was run to see how it fails, or it went on after a substitution did.
    if (outcome.diagnosis and purposes and (recent or verdict.is_check)) or (
        outcome.status == "ok" and is_line and checks
    ):
        found.verdicts.append(verdict)
    elif outcome.status == "ok" and is_line and not all(map(vocabulary.only_asks, work)):
        found.commands.pop(command, None)
        found.commands[command] = None


def _is_outdated(earlier: Verdict, ran: list[Purpose], outcome: Outcome) -> bool:
    """Of a chain that failed, it is not known which part did, so a new run of any part ends what can be said."""
    if earlier.error is not None and outcome.status != "ok" and not outcome.diagnosis:
        return False
    if earlier.error and outcome.status == "ok" and _names_test(ran, earlier.error):
        return True  # The test that the suite blamed has passed alone.
    again = [any(covers(purpose, each) for purpose in ran) for each in earlier.purposes]
    if earlier.error is None and outcome.status == "ok":
        earlier.purposes = [each for each, is_rerun in zip(earlier.purposes, again, strict=True) if not is_rerun]
        return not earlier.purposes
    return any(again)


def _names_test(ran: list[Purpose], error: str) -> bool:
    filters = (word for each in ran if each.is_test for target in each.targets for word in target.split("|"))
    named = list(filter(str.isidentifier, filters))
    starts = tuple(word for word in named if re.match("Test.", word))  # Go takes a part of a name.
    return bool(named) and any(word in named or word.startswith(starts) for word in error.split())


def _note_edit(found: Activity, call: Call, outcome: Outcome, recent: bool) -> None:
    for path in call.paths if outcome.status == "ok" or outcome.diagnosis else ():
        purposes = [Purpose(("", path), ())]
        found.verdicts = [each for each in found.verdicts if each.purposes != purposes]
        if outcome.diagnosis and recent:
            found.verdicts.append(Verdict(f"{call.name} {path}", purposes, outcome.line))
