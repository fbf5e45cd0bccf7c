"""What a later call shows about a failure's cause, where it is not the same command made to work."""

import posixpath
import re
import shlex
from itertools import product
from typing import NamedTuple

from forge.events.hosts.tools import Shell
from forge.projections.calls import harm, vocabulary
from forge.projections.calls.shell import Clause, clauses_of
from forge.projections.calls.spelling import mentions
from forge.projections.mining import causes, forms, rules
from forge.projections.mining.remedies import Change, Failure, remedy
from forge.projections.mining.retries import is_another_way
from forge.projections.mining.rules import Rule
from forge.projections.mining.symptoms import Blame

DRIFTED = Rule(causes.DRIFT.advice or "", named=True)
_LOADS_VARIABLES = re.compile(r"\b(?:(?:doppler|op|infisical|dotenvx) run|dotenv|env-cmd|direnv exec)\b|--env-file")
_ECHOED_SCRIPT = re.compile(r"^[$>] (.*)", re.M)
_CHECKING = re.compile(r"test|verify|check|validate|\bci\b|e2e")
_NETWORK = re.compile(r"resolve|host|connect|network|dns|tls|certificate", re.I)


class Cure(NamedTuple):
    rule: Rule
    changes: list[Change]  # for the user to object to


class Place(NamedTuple):
    root: str  # where the session started
    moved_to: str  # where a `cd` has left the shell, if that is elsewhere


def place_after(place: Place, call: Shell) -> str:
    here = place.moved_to or place.root
    for clause in clauses_of(call.command) if "cd " in call.command and "(cd " not in call.command else ():
        if clause.program == "cd" and clause.arguments:
            here = posixpath.normpath(posixpath.join(here, clause.arguments[-1]))
    return "" if here == place.root or call.folder else here


def is_doubled(call: Shell, line: str, place: Place) -> bool:
    """The path that is missing starts with the folder that the shell is already in."""
    below = place.moved_to.removeprefix(f"{place.root}/")
    if not below or below.startswith("/") or call.command.startswith(("cd /", "cd ~", "cd ..")):
        return False
    start = re.compile(rf"(?<![\w/.-])(?:\./)?{re.escape(below)}(?![\w.-])")
    return bool(start.search(call.command) and (start.search(line) or f"{below}/{below}" in line))


def had_drifted(failed: Shell, place: Place, retry: Shell) -> bool:
    """The retry only adds a `cd`, and that does not merely lead from the start to a part of the project."""
    before, after = clauses_of(failed.command), clauses_of(retry.command)
    if failed.folder or not (before and after) or after[0].program != "cd" or before[0].program == "cd":
        return False
    target = posixpath.normpath(posixpath.join(place.root, *after[0].arguments[-1:]))
    back = "--show-toplevel" in target or f"{place.root}/".startswith(f"{target}/")
    work = next((each for each in before if not vocabulary.is_glue(each)), before[0])
    again = any(
        forms.named(each) == forms.named(work) and (not work.arguments or work.arguments[-1] in each.arguments or
                                                    not vocabulary.is_glue(work))
        for each in after
    )  # fmt: skip
    return again and (back or bool(place.moved_to and target != place.moved_to))


def of(failure: Failure, blame: Blame, between: list[Shell], later: Shell, output: str, succeeded: bool) -> Cure | None:
    """`later` did not have the error. Unless it `succeeded`, it got further and failed on the code."""
    if blame in ("access", "outage") and succeeded and (asked := _approved(failure, later)):
        return asked
    if harm.is_harmful(later):
        return None
    if blame == "refusal" and succeeded:
        return _as_asked(failure, later)
    if blame == "refusal" or failure.refused:
        return None
    if blame == "variable" and succeeded:
        return _with_variables(later, output)
    if not (blame in ("program", "usage") or (blame == "module" and succeeded)):
        return None
    return _started_otherwise(failure, later) or (_prepared(failure, between, later) if blame != "usage" else None)


def of_skill(skill: str, later: Shell) -> Cure | None:
    """The agent did by hand what the missing skill is named after."""
    for clause in clauses_of(later.command) if not harm.is_harmful(later) else ():
        name = forms.named(clause)
        if re.split("[-_]", skill.rpartition(":")[2])[0] in name.split()[1:] and rules.is_plain(name):
            rule = rules.without_skill(skill, f"run `{name}` yourself")
            return Cure(rule, [Change("program", skill, name)]) if rule else None
    return None


def _approved(failure: Failure, later: Shell) -> Cure | None:
    """It worked once it was let out of the sandbox. That is the user's to allow, so the advice is to ask."""
    was, now = (
        any(each.role == "escalation" and each.value for each in call.settings) for call in (failure.call, later)
    )
    programs = [{forms.named(each) for each in clauses_of(call.command)} for call in (failure.call, later)]
    if was or not now or not programs[0] & programs[1]:
        return None
    need = (
        "needs the network" if _NETWORK.search(failure.line)
        else "writes to `.git`" if ".git/" in failure.line and ".git/config" not in failure.line
        else ""
    )  # fmt: skip
    rule = Rule(f"Ask the user for approval before a command that {need}: the sandbox does not allow it.")
    return Cure(rule, [Change("option", new="sandbox approval")]) if need else None


def _as_asked(failure: Failure, later: Shell) -> Cure | None:
    """The guard says which program to use instead, and the agent did."""
    for old, new in product(clauses_of(failure.call.command), clauses_of(later.command)):
        asked = forms.first_word(new)
        wanted = re.search(rf"(?<!not )(?<!n't )(?<!never )\buse\W+{re.escape(asked)}\b", failure.line, re.I)
        if (
            wanted
            and asked != old.program
            and mentions(failure.line, old.program)
            and rules.is_plain(asked, old.program)
        ):
            rule = Rule(f"Use `{asked}`, not a bare `{old.program}`, which is refused here.", True, old.program)
            return Cure(rule, [Change("program", old.program, asked)])
    return None


def _with_variables(later: Shell, output: str) -> Cure | None:
    """A script of the project's own passes, and shows that it loads the variables."""
    script = next((each for each in _ECHOED_SCRIPT.findall(output[:600]) if _LOADS_VARIABLES.search(each)), "")
    work = [clause for clause in clauses_of(later.command) if not vocabulary.is_glue(clause)]
    if not script or len(work) != 1 or harm.is_harmful(Shell(script)) or not _CHECKING.search(script):
        return None
    name = forms.named(work[0])
    if not (_CHECKING.search(name) and rules.is_plain(name)):
        return None
    rule = Rule(f"Run the tests with `{name}`, which loads the environment variables that they need.", named=True)
    return Cure(rule, [Change("program", new=name)])


def _started_otherwise(failure: Failure, later: Shell) -> Cure | None:
    """An error at a program's start does not depend on its operands, so the policy is asked about the rest alone."""
    error, clauses, tried = failure.line, clauses_of(failure.call.command), clauses_of(later.command)
    activation = "".join(f"{_text(each, each.arguments)} && " for each in tried if each.program in ("source", "."))
    for old, new in product((each for each in clauses if not vocabulary.is_glue(each)), tried):
        if (would_fail := _as_it_failed(old, new, error, bool(activation))) and not vocabulary.only_asks(new):
            worked = activation + _text(new, new.arguments)
            same = is_another_way(clauses_of(would_fail), clauses_of(worked), error, moved=False)
            found = remedy(failure._replace(call=Shell(would_fail)), [], Shell(worked)) if same else None
            if found and (rule := rules.of_changes(found.changes, [old], error, "")):
                return Cure(rule, found.changes)
    return None


def _prepared(failure: Failure, between: list[Shell], later: Shell) -> Cure | None:
    """After a step that installs or builds, the same program starts."""
    clauses = clauses_of(failure.call.command)
    names = [
        {forms.named(each) for each in some if not vocabulary.is_glue(each)}
        for some in (clauses, clauses_of(later.command))
    ]
    found = remedy(failure, between, failure.call) if between and names[0] and names[0] <= names[1] else None
    rule = found and rules.of_changes(found.changes, clauses, failure.line, "")
    return Cure(rule, found.changes) if found and rule else None


def _as_it_failed(old: Clause, new: Clause, error: str, activated: bool) -> str | None:
    """The new clause, with what the error blames put back."""
    one, two = (clause.program.rstrip("0123456789.") for clause in (old, new))
    if blamed := [option for option in forms.options(old) if mentions(error, option)]:
        same = forms.named(old) == forms.named(new) and blamed[0] not in forms.options(new)
        return (
            _text(new, [*new.arguments, blamed[0]]) if same and {*forms.options(new)} <= {*forms.options(old)} else None
        )
    if old.arguments[:1] == [new.program] and mentions(error, new.program):
        return _text(old, [new.program, *new.arguments])
    if old.wrappers or not (mentions(error, old.program) or "odule" in error):
        return None
    if one == two and (activated or new.wrappers or old.path != new.path):
        return _text(old, new.arguments)
    launched = new.arguments.index(old.program) if old.program in new.arguments[:2] else None
    return None if launched is None else _text(old, new.arguments[launched + 1 :])


def _text(clause: Clause, arguments: list[str]) -> str:
    return " ".join([*clause.variables, shlex.join([*clause.wrappers, clause.path, *arguments])])
