"""What a command is for, so that a later run can be told to have settled an earlier one."""

import re
from posixpath import normpath
from typing import Literal, NamedTuple

from forge.projections.calls import vocabulary
from forge.projections.calls.shell import Clause

_BUILDS = re.compile(r"\b(?:build|compile|vet|tsc|mypy|pyright|tox|nox)\b")
_SCRIPTS = frozenset({"test", "build", "lint", "typecheck"})
_VERIFIES = frozenset({"verify", "validate"})
_PHASED = frozenset({"mvn", "mvnw", "gradle", "gradlew"})  # A late phase runs the tests too.
_FILTER = re.compile(r"--?(?:run|k|t|m|grep|filter|tags|test\w*|package|lib|bin|lf|last-failed|Dtest|Dskip\w+)(?:=|$)")
_AMOUNT = re.compile(r"\d+(?:m?s|m)?|auto")  # an option's value, such as a timeout or a number of workers
_TASK_RUNNERS = frozenset({"make", "just", "mise", "task", "rake", "tox", "nox"})
_SCRIPT_RUNNERS = frozenset({"npm", "pnpm", "yarn", "bun", "bunx", "turbo", "jest", "vitest", "mocha"})
_RUNNERS = _TASK_RUNNERS | _SCRIPT_RUNNERS
_EVERYWHERE = frozenset({".", "./", "./..."})

Kind = Literal["", "test", "lint", "build"]  # of check


class Purpose(NamedTuple):
    """The program with the words that choose its task, and what it was limited to. Other options do not count."""

    task: tuple[str, ...]
    targets: tuple[str, ...]
    kind: Kind
    folder: str = ""  # where its command's `cd` went


def purpose_of(clause: Clause, folder: str = "") -> Purpose:
    words = [clause.program, *clause.arguments]
    words = words[2:] if words[1:2] == ["-m"] and words[2:] and vocabulary.INTERPRETERS.match(words[0]) else words
    asks, is_test = vocabulary.only_asks(clause), vocabulary.is_test(clause)
    filters = is_test or words[0] in _PHASED
    program, *rest = (words[0], *(w for w in words[1:] if w[:1] != "-" or (filters and _FILTER.match(w))))
    rest = [word for word in rest if not _AMOUNT.fullmatch(word)]
    # `test` ends the task's name: in `cargo test upload`, the rest is a filter.
    named = [] if "test" in program or program == "jest" else vocabulary.subcommands(clause)
    named = [word for word in (named[:1] if named[:1] == ["test"] else named) if word != program]
    if program in _SCRIPT_RUNNERS and named in ([], ["run"]):  # An option hid it, as in `pnpm --filter @a/b test`.
        named = [word for word in rest if word in _SCRIPTS][-1:]
        is_test |= named == ["test"]
    task = (program, *(word.removesuffix(":fix") for word in named if word != "run"))
    targets = tuple(word.removeprefix("./") for word in rest if word not in named and word not in _EVERYWHERE)
    return Purpose(task, targets, "" if asks or "install" in task else _kind(clause, task, is_test), folder)


def _kind(clause: Clause, task: tuple[str, ...], is_test: bool) -> Kind:
    verifies = (task[0] in _RUNNERS and task[-1] in _VERIFIES) or (task[0] in _PHASED and task[-1] == "verify")
    if is_test or verifies or (task[0] == "node" and "--test" in clause.arguments):
        return "test"
    if vocabulary.is_lint(clause) or task[-1] in ("lint", "typecheck") or "--check" in clause.arguments:
        return "lint"
    return "build" if task == ("make",) or _BUILDS.search(" ".join(task)) else ""


def covers(ran: Purpose, earlier: Purpose) -> bool:
    """`pytest tests` covers `pytest tests/a.py`, and `make test` any single test, but `make` not `make lint`."""
    if _are_apart(ran, earlier):
        return False
    if ran.task == earlier.task:
        within = (any(_is_within(target, each) for target in earlier.targets) for each in ran.targets)
        paths = [target for target in earlier.targets if "/" in target or "." in target]
        return not ran.targets or (all(within) and all(any(_is_within(p, t) for t in ran.targets) for p in paths))
    if ran.task[0] in _PHASED and ran.task[-1] in ("verify", "check", "build") and earlier.task[-1] == "test":
        return ran.task[0] == earlier.task[0] and not ran.targets
    compiles = earlier.task in (("go", "build"), ("cargo", "build"))  # as their tests do too
    if compiles and ran.task in ((earlier.task[0], "test"), (earlier.task[0], "vet")):
        return covers(ran._replace(task=earlier.task), earlier)
    if ran.targets or ran.task[-1] not in ("test", "test:all", "test:ci") or not (earlier.kind == "test" or compiles):
        return False
    return ran.task[0] in _TASK_RUNNERS or {ran.task[0], earlier.task[0]} <= _SCRIPT_RUNNERS


def may_cover(ran: Purpose, earlier: Purpose) -> bool:
    """What a script or a task runs is not known, so it may be, or be part of, any other check."""
    alike = (ran.kind == "test") == (earlier.kind == "test")
    differ = ran.task != earlier.task and (ran.task[0] != earlier.task[0] or ran.kind == earlier.kind == "test")
    is_all = ran.task[0] in _RUNNERS and ran.task[-1] in (*_VERIFIES, "check")
    may = is_all or (alike and differ and not _RUNNERS.isdisjoint((ran.task[0], earlier.task[0])))
    return may and not _are_apart(ran, earlier)


def _are_apart(ran: Purpose, earlier: Purpose) -> bool:
    """`cd web && npm test` says nothing of `cd api && npm test`. A relative and a whole path may name one folder."""
    one, other = (f"/{normpath(each.folder).strip('./')}/" for each in (ran, earlier))
    return "//" not in (one, other) and one not in other and other not in one


def _is_within(target: str, other: str) -> bool:
    folder = other.removesuffix("...").rstrip("/")
    return target in (other, folder) or target.startswith((f"{folder}/", f"{folder}::"))
