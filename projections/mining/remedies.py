"""The one policy on what may be advised. A remedy is safe only if every change in it is of a kind known to be."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

import msgspec

from forge.events.hosts.tools import Shell
from forge.projections.calls import harm, vocabulary
from forge.projections.calls.failures import SHELL
from forge.projections.calls.shell import SHELLS, Clause, clauses_of
from forge.projections.calls.spelling import is_same_place, mentions
from forge.projections.mining import harmless
from forge.projections.mining.retries import Difference, difference

Kind = Literal["quoting", "program", "folder", "dropped", "respelled", "variable", "option", "setup"]

_MISSING = re.compile(r"not found|no module|cannot find|could not (?:find|locate)|not installed|no such file", re.I)
_WRONG_PROGRAM = re.compile(
    rf"{_MISSING.pattern}|version|unsupported|unknown|unrecogni|invalid|illegal|import|syntax|managed|too old", re.I
)
_LAUNCHING = harm.terms("run exec x dlx tool shell develop with")
_ABOUT_QUOTING = re.compile(r"syntax|pars(?:e|ing)|unterminated|unexpected|unmatched|^sed: |too many arg", re.I)
_NOT_EXECUTABLE = re.compile(r"(?:^|: )\./\S+: Permission denied$|permission denied: \./\S+$")
_BEHIND = re.compile(r"\(fetch first\)|\(non-fast-forward\)")
_SCRATCH = re.compile(r"/dev/null|(?:/private)?/tmp/.*|.*\.(?:log|out)|")
_CACHE = re.compile(r"cache|tmp", re.I)


class Failure(NamedTuple):
    call: Shell
    line: str  # what went wrong
    refused: bool  # by a guard


class Change(msgspec.Struct, frozen=True):
    kind: Kind
    old: str = ""
    new: str = ""


class Remedy(msgspec.Struct):
    changes: list[Change]
    before: list[str]  # the commands to run first


def remedy(failure: Failure, between: list[Shell], worked: Shell) -> Remedy | None:
    """What made the call work, or None unless all of that is safe. `between` changed something in the meantime."""
    if harm.is_harmful(worked):
        return None
    own = list(_changes(failure, worked))
    prepared = [(call, _preparation(failure, call)) for call in between]
    known = [(call, changes) for call, changes in prepared if None not in changes]
    changes = list(dict.fromkeys(each for _, some in [*known, (worked, own)] for each in some if each))
    if None in own or not changes:
        return None
    # What else ran is left out, which is true to the record only if the rest answers the error by itself.
    others = [call for call, some in prepared if None in some]
    if others and not _suffices(failure, changes, others):
        return None
    if failure.refused and (others or not all(_complies(failure.line, change) for change in changes)):
        return None
    return Remedy(changes, [call.command for call, some in known if some])


def _suffices(failure: Failure, changes: list[Change], others: list[Shell]) -> bool:
    kinds, missing = {change.kind for change in changes}, _MISSING.search(failure.line)
    if kinds & {"quoting", "dropped", "respelled"} or (missing and "program" in kinds):
        return True
    return bool(missing) and not any(harm.is_harmful(call) for call in others)


def _complies(error: str, change: Change) -> bool:
    """The few changes that give a guard what it asks for, rather than get round it."""
    if _BEHIND.search(error):
        return change.kind == "setup" and change.new.startswith("git ")
    if _NOT_EXECUTABLE.search(error):
        return change.new.startswith("chmod ") or (change.kind == "program" and change.new in SHELLS)
    if "externally-managed" in error:
        return bool(re.search(r"^uv$|venv", change.new))
    if _MISSING.search(error):  # A hook could not run its check.
        return change.kind == "setup"
    moves_a_cache = change.kind in ("variable", "option") and _CACHE.search(change.new.partition("=")[0])
    return bool(_CACHE.search(error) and (moves_a_cache or change.new.startswith("mkdir ")))


# Below, None stands for a change that is not known to be safe.


def _preparation(failure: Failure, call: Shell) -> list[Change | None]:
    if harm.is_harmful(call):
        return [None]
    return [change for clause in clauses_of(call.command) for change in _added_clause(clause, failure.line)]


def _changes(failure: Failure, worked: Shell) -> Iterator[Change | None]:
    old, error = {each.name: each.value for each in failure.call.settings}, failure.line
    for each in worked.settings:
        if each.value and each.value != old.get(each.name):
            kind: Kind = "folder" if each.role == "folder" else "option"
            change = Change(kind, str(old.get(each.name, "")), f"{each.name}={each.value}")
            yield change if each.role in ("folder", "plain") else None
    before, after = clauses_of(failure.call.command), clauses_of(worked.command)
    folders = [
        (call.folder, [clause.arguments for clause in clauses if clause.program == "cd"])
        for call, clauses in ((failure.call, before), (worked, after))
    ]
    moved, found = folders[0] != folders[1], []
    for clause in after:
        if any(_is_same(each, clause) for each in before):
            continue
        pairs = [(each, differs) for each in before if (differs := difference(each, clause, error, moved))]
        if pairs and clause.program not in ("cd", "export"):
            found += min((list(_changed_clause(each, clause, differs, error)) for each, differs in pairs), key=_doubt)
        else:
            found += _added_clause(clause, error)
    if moved and any(harmless.ships(vocabulary.name(clause)) for clause in after):
        yield None  # There the folder says what is shipped.
    if not found and (SHELL.match(error) or _ABOUT_QUOTING.search(error)) and _is_requoted(failure.call, worked):
        yield Change("quoting")
    yield from found


def _is_requoted(failed: Shell, worked: Shell) -> bool:
    one, two = (re.sub(r"""[^'"\\`]""", "", call.command) for call in (failed, worked))
    return one != two


def _is_same(one: Clause, two: Clause) -> bool:
    fields = ("path", "arguments", "variables", "wrappers", "heredoc", "writes")
    return all(getattr(one, field) == getattr(two, field) for field in fields)


def _doubt(changes: list[Change | None]) -> tuple[bool, int]:
    return None in changes, len(changes)


def _added_clause(clause: Clause, error: str) -> Iterator[Change | None]:
    text = " ".join([clause.program, *clause.arguments])
    yield from _variables(clause.variables, error)
    if not _SCRATCH.fullmatch(clause.writes):
        yield None
    elif clause.program in ("cd", "pushd"):
        yield Change("folder", new=" ".join(clause.arguments))
    elif harmless.is_setup(clause) or _gives_what_is_asked(clause, error):
        yield Change("setup", new=text)
    elif not (clause.program == "export" or harmless.is_looking(clause)):
        yield None


def _gives_what_is_asked(clause: Clause, error: str) -> bool:
    match clause.program, clause.arguments:
        case "chmod", ["+x" | "u+x", script]:
            return bool(_NOT_EXECUTABLE.search(error)) and mentions(error, script)
        case "git", ["rebase", upstream]:
            return bool(_BEHIND.search(error)) and "/" in upstream
    return False


def _variables(assignments: list[str], error: str) -> Iterator[Change | None]:
    for each in assignments:
        yield Change("variable", new=each) if harmless.is_variable(each, error) else None


def _changed_clause(old: Clause, new: Clause, differs: Difference, error: str) -> Iterator[Change | None]:
    if new.piped > old.piped or (new.writes != old.writes and not _SCRATCH.fullmatch(new.writes)):
        yield None  # It is fed answers, or overwrites a file.
    yield from _variables([each for each in new.variables if each not in old.variables], error)
    yield from _program(old, new, differs, error)
    # The options are those of the program that is run in the end.
    runs = old if differs.launcher else new
    for option in differs.dropped:
        yield Change("dropped", option) if harmless.may_be_dropped(runs, option, error) else None
    for option, before, after in differs.replaced:
        ships = harmless.ships(vocabulary.name(new)) and not is_same_place(before, after, moved=True)
        does_more = (harm.words_in(after) - harm.words_in(before)) & {"fix", "write", "update"}
        unsafe = (
            ships or does_more or harm.overrides(f"{option}={after}") or (harmless.is_remote(after) and not new.piped)
        )
        yield None if unsafe else Change("respelled", before, after)
    for option, value in differs.added:
        safe = (not option or harmless.is_option(runs, option, value, error)) and not harmless.is_remote(value)
        text = "=".join(filter(None, (option, value)))
        yield Change("option", new=text) if safe and not (option and harm.overrides(text)) else None
    if differs.rewritten:
        yield Change("respelled")


def _program(old: Clause, new: Clause, differs: Difference, error: str) -> Iterator[Change | None]:
    gained = (new.wrappers if set(new.wrappers) - set(old.wrappers) else []) + differs.launcher
    lost = [word for word in old.wrappers if word not in new.wrappers] + differs.bypassed
    if gained and gained[0] != "env":
        yield Change("program", old.program, " ".join(gained)) if _is_runner(gained, old, error) else None
    elif gained[1:]:
        yield None  # It clears variables, which may be what holds a guard.
    if lost and not gained:
        # Only a runner or a wrapper that is itself broken may go. Any other may be there to confine the command.
        confines = re.search(r"sandbox|jail|wrap|safe|guard|lock|limit", lost[0])
        broken = mentions(error, lost[0]) or "subcommand" in error or lost[0] in harmless.RUNNERS
        yield Change("dropped", " ".join(lost)) if broken and not confines else None
    if old.path != new.path and not (differs.launcher or differs.bypassed):
        # By its full path, a program escapes an alias or a wrapper, which may be a guard that forge does not know.
        escapes = old.program == new.program and new.path.startswith("/") and not _WRONG_PROGRAM.search(error)
        # Another program may ship what the first one refused to.
        ships = harmless.ships(vocabulary.name(new), "push") and not _MISSING.search(error)
        yield None if escapes or ships else Change("program", old.path, new.path)


def _is_runner(words: list[str], old: Clause, error: str) -> bool:
    if words[0] in SHELLS:
        return bool(SHELL.match(error)) or ("-c" not in words and "/" in old.path)
    if words[:2] == ["docker", "compose"] or words[0] == "docker-compose":
        return not any(word.startswith("-") and word not in ("-T", "--rm") for word in words)
    if words[0] == "command":
        return bool(_WRONG_PROGRAM.search(error))
    # A runner may be given options and versions, but no further program to put in between.
    others = [word for before, word in pairwise(["", *words]) if "-" not in (before[:1], word[:1])]
    names = {vocabulary.unversioned(word.partition("@")[0]) for word in others if not word[:1].isdigit()}
    return names <= harmless.RUNNERS | _LAUNCHING and not any(map(harmless.is_remote, words))
