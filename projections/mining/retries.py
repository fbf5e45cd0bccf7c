"""Whether a command does the same thing as a failed one in another way, or does something else.

What a command acts on must survive: its operands, its options' values, its variables and its folder. One of them may
change only where the error itself finds fault with it. When in doubt it is no fix, since a fix is quoted to agents.
"""

import posixpath
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from forge.projections.calls import vocabulary
from forge.projections.calls.failures import SHELL
from forge.projections.calls.shell import SHELLS, Clause
from forge.projections.calls.spelling import corrects, is_same_place, mentions
from forge.projections.folders import are_nested

_MOST_WORDS = 200
_LAUNCHING = frozenset({"run", "exec", "x", "dlx", "-m", "--", "develop"})
_STAND_INS = (
    SHELLS,
    {"npm", "pnpm", "yarn", "bun"},
    {"cc", "c++", "gcc", "g++", "clang", "clang++"},
    {"grep", "rg", "ag"},
    {"docker", "podman"},
    {"terraform", "tofu"},
    {"python", "py"},
    {"node", "tsx", "ts-node"},
)
_VERBOSITY = re.compile(r"-s?[vqx]+s?$|--(?:verbose|quiet|silent)$")
_SELECTS = re.compile(r" -(?:[kmt]|run|p(?! no:)|s(?= \w)|-(?:ignore|deselect|exclude|skip|filter|grep|package|lib))\b")
_SWITCH = frozenset({"on", "off", "true", "false"})
# Such variables say how to run something. Others, such as a profile or a URL, may say what to run it on.
_SETS_THE_WAY = re.compile(r"\w*(?:PATH|HOME|DIR|CACHE|FLAGS|OPTS|OPTIONS)=")
_NAME = re.compile(r"[\w-]+")
_NUMBER = re.compile(r"(?<![A-Za-z\d-])\d[\d.]*")
_ABOUT_A_NUMBER = re.compile(r"in use|EADDRINUSE|already allocated|version|memory|too (?:many|large)", re.I)
_NO_SUCH_TASK = re.compile(r"script|command \S+ not found|no rule to make|task|recipe", re.I)
_TASKS = {
    "test": r"test|spec|^check$", "types": r"type|tsc", "format": r"fmt|format|prettier",
    "only looks": r"(?:fmt|format|prettier).*check|check.*(?:fmt|format)", "changes": r"fix|write|update|gen",
    **{word: word for word in ("lint", "build", "e2e", "integration", "watch")},
}  # fmt: skip
_ABOUT_SYNTAX = re.compile(r"syntax|pars(?:e|ing)|unterminated|unexpected (?:token|EOF)", re.I)
_ASKS_FOR_AN_OPERAND = re.compile(
    r"(?:required|missing).{0,20}(?:argument|operand)|arguments? (?:is|are) required|no (?:upstream|tracking)"
    r"|undefined reference|unknown command",
    re.I,
)


class Difference(NamedTuple):
    """Between two clauses that do the same thing, apart from their variables."""

    launcher: list[str]  # the words through which the program is now run
    bypassed: list[str]  # those through which it no longer is
    dropped: list[str]  # options
    replaced: list[tuple[str, str, str]]  # the word before, the old word and the new one
    added: list[tuple[str, str]]  # an option and its value, of which either may be empty
    rewritten: bool  # a text that did not parse was written anew


def is_another_way(failed: list[Clause], worked: list[Clause], error: str, moved: bool) -> bool:
    """Each clause that may have failed is done again. Leaving it out only avoids the error."""
    folders = _folder(failed), _folder(worked)
    if all(folders) and not is_same_folder(*folders, error):
        return False
    work, moved = _work(failed), moved or folders[0] != folders[1]

    def is_redone(clause: Clause) -> bool:
        return any(difference(clause, each, error, moved) for each in worked)

    if blamed := _blamed(failed, error):
        return all(is_redone(clause) for clause in blamed if clause.program != "echo") and any(map(is_redone, work))
    return bool(work) and all(map(is_redone, work))


def is_same_folder(before: str, after: str, error: str) -> bool:
    """A folder above or below is where the command belongs. One beside it holds other work."""
    nested = are_nested(posixpath.normpath(before), posixpath.normpath(after))
    return nested or is_same_place(before, after, moved=True) or corrects(before, after, error)


def has_another_target(failed: list[Clause], worked: list[Clause], error: str) -> bool:
    """The same command, for something other than what the error names."""
    return any(
        (one.program, len(one.arguments)) == (two.program, len(two.arguments))
        and "install" not in two.arguments  # One package may be what another one needs.
        and [mentions(error, old) for old, new in zip(one.arguments, two.arguments, strict=True) if old != new]
        == [True]
        for one in _work(failed)
        for two in _work(worked)
    )


def _work(clauses: list[Clause]) -> list[Clause]:
    unpiped = [clause for clause in clauses if not clause.piped]
    return (
        vocabulary.without_glue(clauses)
        or [clause for clause in unpiped if clause.program not in ("cd", "echo")]
        or unpiped
    )


def _blamed(clauses: list[Clause], error: str) -> list[Clause]:
    """The shell names the word that it could not deal with (zsh without its first `=`). Programs name no clause."""
    said = SHELL.sub("", error)
    return [
        clause
        for clause in (clauses if said != error else ())
        if any(mentions(said, word.removeprefix("=")) for word in (clause.program, *clause.arguments[:20]))
    ]


def _folder(clauses: list[Clause]) -> str:
    return posixpath.join(
        "", *(clause.arguments[-1] for clause in clauses if clause.program == "cd" and clause.arguments)
    )


def difference(failed: Clause, worked: Clause, error: str, moved: bool) -> Difference | None:
    """None if the second clause does something else."""
    if vocabulary.only_asks(worked) > vocabulary.only_asks(failed) or not (
        arguments := _aligned(failed, worked, error, moved)
    ):
        return None
    # A commit's message does not say what it acts on. Nor does each word of a text that had to be written anew.
    rewritten = bool(_ABOUT_SYNTAX.search(error)) and _have_like_texts(failed, worked)
    texts = not (rewritten or vocabulary.carries_a_message(failed))
    before, after = _words(arguments[0], failed, texts), _words(arguments[1], worked, texts)
    lost = [pair for pair in pairwise(["", *before]) if pair[1] not in after]
    gained = [pair for pair in pairwise(["", *after]) if pair[1] not in before]
    dropped, replaced = [], []
    for option, old in lost:
        if replacement := next((pair for pair in gained if _replaces(old, pair[1], error, moved)), None):
            gained = [pair for pair in gained if pair != replacement]
            replaced.append((option, old, replacement[1]))
        elif not _may_be_dropped(option, old, after, error):
            return None
        elif old.startswith("-"):
            dropped.append(old)
    if _narrows(failed, gained, error):
        return None
    variables = {f"--{each.partition('=')[0]}" for each in worked.variables}
    added = [pair for pair in _with_values(gained) if pair[0] not in variables]
    rewritten &= _texts(failed) != _texts(worked)
    launchers = _launcher(worked, arguments[1], failed), _launcher(failed, arguments[0], worked)
    return Difference(*launchers, dropped, replaced, added, rewritten)


def _with_values(gained: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    options = [word for _, word in gained if word.startswith(("-", "+"))]
    values = [(before if before.startswith("-") else "", word) for before, word in gained if word not in options]
    yield from ((option, "") for option in options if option not in dict(values))
    yield from values


def _launcher(clause: Clause, own_arguments: list[str], other: Clause) -> list[str]:
    words = [clause.program, *clause.arguments[: len(clause.arguments) - len(own_arguments)]]
    return words[:-1] if words[-1].rpartition("/")[2] == other.program else []


def _texts(clause: Clause) -> list[str]:
    return [text for text in (*clause.arguments, clause.heredoc) if _is_a_text(text)]


def _have_like_texts(failed: Clause, worked: Clause) -> bool:
    one, two = (set(_NAME.findall(" ".join(_texts(clause)))) for clause in (failed, worked))
    return 2 * len(one & two) >= len(one)


def _is_a_text(argument: str) -> bool:
    return " " in argument or "\n" in argument


def _aligned(failed: Clause, worked: Clause, error: str, moved: bool) -> tuple[list[str], list[str]] | None:
    """The arguments of each, if they run the same program or one that stands in for it."""
    if failed.program == worked.program:
        # Two installations hold one program, but two folders of a project hold two scripts.
        scripts = all("/" in clause.path and "bin/" not in clause.path for clause in (failed, worked))
        same = not scripts or _replaces(failed.path, worked.path, error, moved)
        return (failed.arguments, worked.arguments) if same else None
    if (launched := _launched(failed.program, worked)) is not None:
        return failed.arguments, launched
    if (launched := _launched(worked.program, failed)) is not None:
        return launched, worked.arguments
    if failed.program == "-".join([worked.program, *worked.arguments[:1]]):
        return failed.arguments, worked.arguments[1:]
    return (failed.arguments, worked.arguments) if _stands_in(failed, worked, error) else None


def _launched(program: str, clause: Clause) -> list[str] | None:
    """The arguments of a program that this clause runs, as `python -m pytest` or `conda run python` does."""
    names = [word.rpartition("/")[2] for word in clause.arguments]
    if program not in names or vocabulary.is_routine(clause) or _only_checks(clause):
        return None
    at = names.index(program)
    runs_it = at == 0 or clause.program in SHELLS or not _LAUNCHING.isdisjoint(names[:at])
    return clause.arguments[at + 1 :] if runs_it and "install" not in names[:at] else None


def are_kin(failed: str, worked: str) -> bool:
    """Two programs that are known to do the same work."""
    one, two = map(vocabulary.unversioned, (failed, worked))
    return two in (one, f"{one}w", f"g{one}") or any({one, two} <= each for each in _STAND_INS)


def _stands_in(failed: Clause, worked: Clause, error: str) -> bool:
    one, two = (vocabulary.unversioned(clause.program) for clause in (failed, worked))
    if are_kin(one, two) or corrects(one, two, error):
        return True
    if vocabulary.INTERPRETERS.match(one) and vocabulary.INTERPRETERS.match(two):
        return True
    # Many programs take the same file, or have a `test`. Another one is a fix only if this one was at fault.
    at_fault = "not found" in error and mentions(error, failed.program)
    unrelated = vocabulary.is_routine(worked) or _only_checks(worked) or not failed.arguments
    return at_fault and not unrelated and failed.arguments == worked.arguments


def _only_checks(clause: Clause) -> bool:
    return vocabulary.is_check(Clause(clause.program, [], []))


def _words(arguments: list[str], clause: Clause, with_texts: bool) -> list[str]:
    given = [word for word in [*arguments, clause.heredoc] if with_texts or not _is_a_text(word)]
    settings = [f"--{each}" for each in clause.variables if not _SETS_THE_WAY.match(each)]
    return [word for word in _split([*given, *settings]) if word and not _VERBOSITY.match(word)][:_MOST_WORDS]


def _split(arguments: list[str]) -> Iterator[str]:
    for argument in arguments:
        for word in re.sub(r"""["'\\]""", "", argument[:2000]).split():
            yield from word.split("=", 1) if word.startswith("-") else [word]


def _may_be_dropped(option: str, word: str, after: list[str], error: str) -> bool:
    """`option` is the word before, which may be an option that has this word as its value."""
    if word.startswith("-"):
        return mentions(error, word) or bool(re.fullmatch(r"-[A-Za-z]{1,3}", word))
    return option.startswith("-") and option not in after and mentions(error, option)


def _replaces(old: str, new: str, error: str, moved: bool) -> bool:
    renumbered = _ABOUT_A_NUMBER.search(error) and _NUMBER.sub("0", old) == _NUMBER.sub("0", new)
    switched = {old.lower(), new.lower()} <= _SWITCH
    return (
        bool(renumbered)
        or switched
        or _is_akin(old, new, error)
        or is_same_place(old, new, moved)
        or corrects(old, new, error)
    )


def _is_akin(old: str, new: str, error: str) -> bool:
    """A task that does not exist, and one whose name has the same kinds of work in it."""
    if not (_NO_SUCH_TASK.search(error) and mentions(error, old)) or "/" in new or old == new:
        return False
    one, two = ({kind for kind, sign in _TASKS.items() if re.search(sign, word, re.I)} for word in (old, new))
    return bool(one) and one == two and not new.startswith("-")


def _narrows(failed: Clause, added: list[tuple[str, str]], error: str) -> bool:
    """An added option says how. An added operand says what, unless the error asked for one."""
    if vocabulary.INTERPRETERS.match(failed.program) and any(before == "-m" for before, _ in added):
        return True  # Another program is given the file.
    if vocabulary.is_check(failed) and _SELECTS.search(" ".join(["", *(word for _, word in added)])):
        return True
    options = [word for _, word in added if word.startswith(("-", "+"))]
    valued = {*options} - ({"-d"} if "up" in vocabulary.subcommands(failed) else set())  # There it means detached.
    operands = [word for before, word in added if word not in options and before not in valued]
    return bool(operands) and not _ASKS_FOR_AN_OPERAND.search(error)
