"""What a later call shows about a failure's cause, where it is not the same command made to work."""

import posixpath
import re
import shlex
from itertools import pairwise, product
from typing import NamedTuple

from forge.events.hosts.tools import Shell
from forge.projections.calls import harm, vocabulary
from forge.projections.calls.shell import Clause, clauses_of
from forge.projections.calls.spelling import mentions
from forge.projections.folders import is_within
from forge.projections.mining import causes, forms, harmless, rules
from forge.projections.mining.remedies import Change, Failure, remedy
from forge.projections.mining.retries import are_kin, is_another_way
from forge.projections.mining.rules import Rule
from forge.projections.mining.symptoms import Blame

DRIFTED = Rule(causes.DRIFT.advice or "", named=True)
_LOADS_VARIABLES = re.compile(r"\b(?:(?:doppler|op|infisical|dotenvx) run|dotenv|env-cmd|direnv exec)\b|--env-file")
_ECHOED_SCRIPT = re.compile(r"^[$>] (.*)", re.M)
_CHECKING = re.compile(r"test|verify|check|validate|\bci\b|e2e")
_AT_THE_START = ("module", "variable", "machine", "lack", "unclear", "code")  # it may not depend on the operands
_ASKED_FOR = (harmless.RUNNERS - {"env", "command"}) | harm.terms(
    "make just task rg fd gh podman trash ./gradlew ./mvnw"
)
_SHARING = ("push", "staging")
_VERBS = {"i": "install", "add": "install", "ci": "install"}
_REQUIRING = re.compile(r"required|missing|must (?:provide|specify)", re.I)
_NETWORK = re.compile(r"resolve|host|connect|network|dns|tls|certificate", re.I)


class Cure(NamedTuple):
    rule: Rule
    changes: list[Change]  # for the user to object to


class Since(NamedTuple):
    """What has happened since a failure."""

    between: list[Shell]  # the calls that changed something
    edited: bool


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
    back = "--show-toplevel" in target or is_within(place.root, target)
    work = next((each for each in before if not vocabulary.is_glue(each)), before[0])
    again = any(
        forms.named(each) == forms.named(work) and (not work.arguments or work.arguments[-1] in each.arguments or
                                                    not vocabulary.is_glue(work))
        for each in after
    )  # fmt: skip
    return again and (back or bool(place.moved_to and target != place.moved_to))


def of(failure: Failure, blame: Blame, since: Since, later: Shell, output: str, succeeded: bool) -> Cure | None:
    """`later` did not have the error. Unless it `succeeded`, it got further and failed on the code."""
    between, edited = since.between, since.edited and blame != "module"
    if blame in ("access", "outage") and succeeded and (asked := _approved(failure, later)):
        return asked
    if harm.is_harmful(later):
        return None
    if blame == "refusal" and succeeded:
        return _as_asked(failure, later)
    if blame == "refusal" or failure.refused:
        return None
    if blame == "variable" and succeeded and (loaded := _with_variables(failure, later, output)):
        return loaded
    if not (blame in ("program", "usage") or (blame in _AT_THE_START and succeeded and not edited)):
        return None
    started = _started_otherwise(failure, later, vague=blame in ("unclear", "code"))
    return started or (_prepared(failure, between, later) if blame != "usage" else None)


def of_skill(skill: str, later: Shell) -> Cure | None:
    """The agent did by hand what the missing skill is named after."""
    for clause in clauses_of(later.command) if not harm.is_harmful(later) else ():
        name = forms.named(clause)
        verb = re.split("[-_]", skill.rpartition(":")[2])[0]
        # A skill that ships or merges may be missing on purpose, or have steps that keep that safe.
        mild = (verb == "commit" or vocabulary.is_check(clause)) and not harmless.ships(name, *_SHARING)
        if mild and verb in name.split()[1:] and rules.is_plain(name):
            is_all = skill.endswith(verb)  # One such as `commit-and-push` does more.
            how = f"run `{name}` yourself" if is_all else f"do its steps yourself, starting with `{name}`"
            rule = rules.without_skill(skill, how)
            return Cure(rule, [Change("program", skill, name)]) if rule else None
    return None


def of_tool(tool: str, added: list[str], error: str) -> Cure | None:
    """It worked with an argument that its error missed. One that forces or confirms is a guard's, and stays unsaid."""
    asked = [name for name in added if mentions(error, name)] if _REQUIRING.search(error) else []
    if len(asked) != 1 or any(map(harm.overrides, added)) or not (rule := rules.with_argument(tool, asked[0])):
        return None
    return Cure(rule, [Change("option", new=asked[0])])


def _approved(failure: Failure, later: Shell) -> Cure | None:
    """It worked once it was let out of the sandbox. That is the user's to allow, so the advice is to ask."""
    programs = [{forms.named(each) for each in clauses_of(call.command)} for call in (failure.call, later)]
    if failure.call.escalates or not later.escalates or not programs[0] & programs[1]:
        return None
    need = (
        "needs the network" if _NETWORK.search(failure.line)
        else "writes to `.git`" if ".git/" in failure.line and ".git/config" not in failure.line
        else ""
    )  # fmt: skip
    rule = Rule(f"Ask the user for approval before a command that {need}: the sandbox does not allow it.")
    return Cure(rule, [Change("option", new="sandbox approval")]) if need else None


def _as_asked(failure: Failure, later: Shell) -> Cure | None:
    """The guard says which program to use instead, and the agent did. Anything can pose as a guard, so few may be."""
    for old, new in product(clauses_of(failure.call.command), clauses_of(later.command)):
        refused, asked = forms.first_word(old), forms.first_word(new)
        wanted = re.search(rf"(?<!not )(?<!n't )(?<!never )\buse\W+{re.escape(asked)}\b", failure.line, re.I)
        if wanted and asked in _ASKED_FOR - {refused} and mentions(failure.line, refused) and rules.is_plain(refused):
            rule = Rule(f"Use `{asked}`, not a bare `{refused}`, which is refused here.", True, refused)
            return Cure(rule, [Change("program", refused, asked)])
    return None


def _with_variables(failure: Failure, later: Shell, output: str) -> Cure | None:
    """A script of the project's own passes, and shows that it loads the variables."""
    if not any(_CHECKING.search(forms.named(each)) for each in clauses_of(failure.call.command)):
        return None
    script = next((each for each in _ECHOED_SCRIPT.findall(output[:600]) if _LOADS_VARIABLES.search(each)), "")
    work = vocabulary.without_glue(clauses_of(later.command))
    if not script or len(work) != 1 or harm.is_harmful(Shell(script)) or not _CHECKING.search(script):
        return None
    name = forms.named(work[0])
    if not (_CHECKING.search(name) and rules.is_plain(name)) or harmless.ships(f"{name} {script}", *_SHARING):
        return None
    rule = Rule(f"Run the tests with `{name}`, which loads the environment variables that they need.", named=True)
    return Cure(rule, [Change("program", new=name)])


def _started_otherwise(failure: Failure, later: Shell, vague: bool) -> Cure | None:
    """An error at a program's start does not depend on its operands, so the policy is asked about the rest alone.

    After a `vague` error, other operands may be why the call worked.
    """
    error, clauses, tried = failure.line, clauses_of(failure.call.command), clauses_of(later.command)
    work = vocabulary.without_glue(clauses)
    texts = {each: _text(each) for each in (*clauses, *tried)}
    failed = {texts[each] for each in clauses}
    # A clause that is merely run again may not be the one that failed.
    rerun = {texts[each] for each in work if len(work) > 1}
    steps = [f"{texts[each]} && " if texts[each] not in failed and _sets_up(each) else "" for each in tried]
    for old, (index, new) in product(work, enumerate(tried)):
        if texts[new] in rerun or vocabulary.only_asks(new):
            continue
        before = "".join(steps[:index])
        if would_fail := _as_it_failed(old, new, error, bool(before)):
            worked = before + texts[new]
            same = is_another_way(clauses_of(would_fail), clauses_of(worked), error, moved=False)
            found = remedy(failure._replace(call=Shell(would_fail)), [], Shell(worked)) if same else None
            if found and (rule := rules.of_changes(found.changes, [old], error, "")):
                swapped = old.program != new.program or old.wrappers != new.wrappers
                if not vague or rule.named or swapped or {*old.arguments} <= {*new.arguments}:
                    return Cure(rule, found.changes)
    return None


def _sets_up(clause: Clause) -> bool:
    return clause.program in ("source", ".", "export") or harmless.is_setup(clause)


def _prepared(failure: Failure, between: list[Shell], later: Shell) -> Cure | None:
    """After a step that installs or builds, the same program starts."""
    clauses = clauses_of(failure.call.command)
    names = [{*map(forms.named, vocabulary.without_glue(some))} for some in (clauses, clauses_of(later.command))]
    between = [call for call in between if {*map(forms.named, clauses_of(call.command))} != names[0]]
    found = remedy(failure, between, failure.call) if between and names[0] and names[0] <= names[1] else None
    rule = found and rules.of_changes(found.changes, clauses, failure.line, "")
    return Cure(rule, found.changes) if found and rule else None


def _as_it_failed(old: Clause, new: Clause, error: str, prepared: bool) -> str | None:
    """The new clause, started as the old one was, or with what the error blames put back."""
    given, alike = forms.options(new), forms.named(old) == forms.named(new)
    blamed = [option for option in forms.options(old) if mentions(error, option) and option not in given]
    if blamed and alike and {*given} <= {*forms.options(old)}:
        return _text(new, [*new.arguments, blamed[0]])
    if old.arguments[:1] == [new.program] and mentions(error, new.program):
        return _text(old, [new.program, *new.arguments])
    if old.program in new.arguments[:5] and old.program != new.program:
        return _text(old, new.arguments[new.arguments.index(old.program) + 1 :])
    started = [(each.variables, each.wrappers, each.path) for each in (old, new)]
    verbs = [{_VERBS.get(word, word) for word in vocabulary.subcommands(each)[:1]} for each in (old, new)]
    same_work = verbs[0] == verbs[1] or (mentions(error, old.program) and "not found" in error)
    if same_work and (started[0] != started[1] or prepared) and are_kin(old.program, new.program):
        return _text(old, new.arguments)
    return _text(new, _without_new_options(old, new)) if alike and {*given} - {*forms.options(old)} else None


def _without_new_options(old: Clause, new: Clause) -> list[str]:
    """A bare word after an option is taken for its value, unless the old clause had it too."""
    added = {*forms.options(new)} - {*forms.options(old)}
    return [
        word
        for before, word in pairwise(["", *new.arguments])
        if word.partition("=")[0] not in added and (before not in added or word in old.arguments or "/" in word)
    ]


def _text(clause: Clause, arguments: list[str] | None = None) -> str:
    if clause.program == "export":
        return " ".join(["export", *clause.variables])
    given = clause.arguments if arguments is None else arguments
    return " ".join([*clause.variables, shlex.join([*clause.wrappers, clause.path, *given])])
