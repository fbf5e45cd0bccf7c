"""The forms of call that advice warns against. One that has since worked shows the advice to be out of date."""

import re

from forge.projections.calls import vocabulary
from forge.projections.calls.shell import Clause

# The call hides its errors, or what it does first may be why the rest works.
_PROVES_NOTHING = re.compile(r"2> ?/dev/null|&> ?/dev/null|\|\||\b(?:source|export|activate|if) ")
_OPERAND = re.compile(r"[-_\d]")
_UNSUSPECTED = frozenset({"cd", "echo", "head", "tail", "wc", "sort", "nl", "printf"})


def worked(command: str, clauses: list[Clause]) -> list[str]:
    """Those that a successful call vouches for."""
    found: list[str] = []
    for clause in () if not clauses or _PROVES_NOTHING.search(command, 0, 500) else clauses:
        if clause.wrappers:
            found += first_word(clause), whole(clause)
        elif clause.program not in _UNSUSPECTED:
            name, given = named(clause), options(clause)
            found += [name, *[f"{name} {option}" for option in given]]
            if not vocabulary.is_glue(clause):
                found += clause.path, _whole(clause, name, given)
    return found


def first_word(clause: Clause) -> str:
    return clause.wrappers[0] if clause.wrappers else clause.path


def named(clause: Clause) -> str:
    """The program with what it is told to do, such as `git push` or `npm run lint`."""
    words = [] if vocabulary.is_glue(clause) else vocabulary.subcommands(clause)
    is_an_operand = len(words) > 1 and words[0] != "run" and _OPERAND.search(words[1])
    return " ".join([clause.path, *(words[:1] if is_an_operand else words)])


def options(clause: Clause) -> list[str]:
    return [word.partition("=")[0][:40] for word in clause.arguments[:12] if word[:1] == "-" and " " not in word]


def whole(clause: Clause) -> str:
    """All but the values. For an interpreter, what it is given to run decides what it needs."""
    return _whole(clause, named(clause), options(clause))


def _whole(clause: Clause, name: str, its_options: list[str]) -> str:
    given = clause.arguments[:2] if vocabulary.INTERPRETERS.match(clause.program) else []
    variables = [each.partition("=")[0] for each in clause.variables]
    return " ".join(["=", *variables, *clause.wrappers, name, *its_options, *given])[:120]


def skill(name: str) -> str:
    return f"skill {name}"


def printing(signature: str) -> str:
    """A run that passed, although it printed this error."""
    return f"prints {signature}"
