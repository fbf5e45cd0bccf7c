"""What each kind of need is called, and what its tool must do."""

import re
from collections import Counter
from typing import NamedTuple

from forge.projections.calls import vocabulary
from forge.projections.calls.shell import Clause, clauses_of
from forge.projections.findings.candidates.scripts import singular

_UNTELLING = frozenset({"cd", "echo", "printf", "head", "tail", "cat", "true", "sleep", "export", "set", "read"})
_TEXT_FIELD = re.compile(r""" (?:-[fF]|--(?:raw-)?field) ['"]?(?:body|description|message|text)=""")


class Purpose(NamedTuple):
    title: str
    task: str = ""  # for whoever builds it, where no script can be given


_KNOWN = {
    "around:git init": Purpose(
        "Set up a scratch git repository",
        "Make a repository in a new temporary folder, with a local user and a first commit, and print its path. "
        "If a command is given, run it there.",
    ),
    "around:git stash": Purpose(
        "Run a check without the uncommitted changes",
        "Take a command, run it on the last commit, and exit as it does. A temporary worktree is safer than a stash.",
    ),
    "outside:git's trees and objects": Purpose(
        "List and read the files of another branch",
        "Take a revision and perhaps a path. List the files under that path, or print it if it is a file.",
    ),
}
_KINDS = {
    "throwaway": Purpose(
        "Run a throwaway {} program",
        "Read the program from standard input into a temporary file, run it with the project's modules, and clean up.",
    ),
    "rows": Purpose(
        "Filter and count the rows of {} files",
        "Take a file, conditions on its fields, and the fields to print or to count by.",
    ),
    "document": Purpose("Report on {}", "Take the file, and print the fields that the examples pick from it."),
    "library": Purpose("Script with {}", "Do the set-up that the examples share, and take what differs as arguments."),
    "outside": Purpose(
        "Search a dependency's source in {}",
        "Take a package's name and perhaps a pattern. Print the folder of the version that this project uses, "
        "or the lines in it that match. Say so if the package is not there.",
    ),
    "setting": Purpose(
        "Set {} once, not before every command",
        "This may need no tool: set the variable in the project's environment or task runner. "
        "Otherwise, write a wrapper that sets it and runs the command that it is given.",
    ),
    "program": Purpose(
        "Summarise the output of `{}`",
        "Print what the examples pick from its output, and take what differs as arguments.",
    ),
}
_SEQUENCE = "Run the steps in order, stop at the first that fails, and show the end of its output."
READING_A_LOG = (
    "Take what names the log as an argument. Print the lines that report an error, with a few around each and the "
    "log's last ones, without times or colours and in at most 100 lines. Say how many were left out."
)
_CALL = "Take the ids as arguments, print only the fields that the examples pick, and fail if the request does."
_SENDING = "Read the text that it sends from a file or standard input, so that no shell expands it."


def purpose(need: str, commands: list[str]) -> Purpose:
    """`commands` are some typical calls."""
    kind, _, subject = need.partition(":")
    if need in _KNOWN:
        return _KNOWN[need]
    if kind == "endpoint":
        sends = 2 * sum(bool(_TEXT_FIELD.search(each)) for each in commands) > len(commands)
        return Purpose(_request(subject, commands), f"{_CALL} {_SENDING}" if sends else _CALL)
    if kind == "program" and 2 * sum(bool(re.search(r"[ /](?:--)?logs?\b", each)) for each in commands) > len(commands):
        return Purpose(f"Read the log from `{subject}`", READING_A_LOG)
    if kind in _KINDS:
        return _KINDS[kind]._replace(title=_KINDS[kind].title.format(subject.replace("*", "N")))
    usual = Counter(tuple(steps(each, kind == "script")) for each in commands).most_common(1)[0][0]
    if kind != "script":
        return Purpose(f"Run {_listed(usual)} in one go", _SEQUENCE)
    formats = Counter(re.findall(r"\w(\.(?:json|ya?ml|toml|xml|md|txt|html))\b(?!\()", " ".join(commands)))
    if formats and formats.most_common(1)[0][1] >= len(commands):
        return Purpose(f"Process {formats.most_common(1)[0][0]} files with {_listed(usual)}")
    return Purpose(f"Run a script of {_listed(usual)}")


def steps(command: str, with_filters: bool = False) -> list[str]:
    """The names of what it runs."""
    clauses = [clause for clause in clauses_of(command) if clause.program not in _UNTELLING]
    work = [clause for clause in clauses if with_filters or not vocabulary.is_glue(clause)]
    return list(dict.fromkeys(each.program if vocabulary.is_glue(each) else vocabulary.name(each) for each in work))


def _listed(names: tuple[str, ...]) -> str:
    shown = [f"`{name[:40]}`" for name in names[:4]] or ["shell commands"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def _request(subject: str, commands: list[str]) -> str:
    server, _, route = subject.rpartition(" ")
    where = f"through {server}" if server.endswith(" api") else f"at {server.lstrip('$').strip('{}')}"
    method = Counter(_method(clauses_of(command)) for command in commands).most_common(1)[0][0]
    parts = route.split("/")
    named = [part for part in parts if part != "*"] or ["item"]
    if named[-1] == "graphql":
        return f"Run a GraphQL query {where}"
    verb = {"POST": "Post", "PATCH": "Update", "PUT": "Update", "DELETE": "Delete"}.get(method, "Fetch")
    if parts[-1] == "*":
        return f"{verb} one {singular(named[-1])} {where}"
    if parts[-2:-1] == ["*"] and len(named) > 1:
        what = f"a {singular(named[-1])} to" if verb == "Post" else f"the {named[-1]} of"
        return f"{verb} {what} one {singular(named[-2])} {where}"
    return f"{verb}{' to' * (verb == 'Post')} {'/'.join(named)} {where}"


def _method(clauses: list[Clause]) -> str:
    requests = (each for each in clauses if each.program in ("curl", "http", "xh") or each.arguments[:1] == ["api"])
    return next(map(vocabulary.method_of, requests), "GET")
