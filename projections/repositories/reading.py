"""What a command's output proves about the checkout that it ran in. Output that may be about another proves nothing."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from posixpath import join, normpath
from typing import Literal

from forge.events.model import digest
from forge.events.projects import normalise_remote
from forge.projections.calls.shell import Clause, clauses_of

# `origin` is what git was asked for or the host noted; `reached` is what it pushed to or fetched from; `base` is what
# `gh` works on, which for a fork is the upstream. A `checkout` is another worktree, and `moved` is "OLD NEW".
# `start` is the folder itself, and `git` says that git knew it for a checkout.
Kind = Literal["start", "git", "origin", "reached", "base", "moved", "commit", "checkout", "main"]
Clue = tuple[Kind, str]

MAY_TELL = re.compile(r"git (?:-C .+ )?(?:push|pull|fetch|remote|config|log|commit|rev-parse|worktree)|gh (?:pr|repo) ")
_URL = r"((?:\w+://)?(?:[^\s@/]+@)?[\w-]+(?:\.[\w-]+)+(?::\d+)?[:/][\w~./-]+)"
_ORIGIN = re.compile(rf"^origin\s+{_URL} \(fetch\)", re.M)
_BARE_URL = re.compile(rf"^{_URL}\s*$", re.M)
_REACHED = re.compile(rf"^(?:To|From) {_URL}\s*$", re.M)
_MOVED = re.compile(rf"^remote: This repository moved.*\nremote: +{_URL}", re.M)
_BASE = re.compile(r"^(?:url:\s+)?(https://[\w.-]+/[\w.-]+/[\w.-]+)(?:/pull/\d+)?\s*$", re.M)
_FROM_FORK = re.compile(r"pull request for \S+:")
# Seven digits alone would be shared by chance in a large history, so the subject counts too.
_COMMIT = re.compile(
    r"^(?:\[.+? |[*| ]*)([\da-f]{7})[\da-f]*\]? (?:\((?:HEAD|tag:|origin/)[^)]*\) )?(\S.{7,23})"
    r"|^commit ([\da-f]{7})[\da-f]{33}.*\n(?:\w.*\n)+\n +(\S.{7,23})",
    re.M,
)
_WHOLE_ID = re.compile(r"^[\da-f]{40}$", re.M)
_LISTED = re.compile(r"^(/.*?) +(?:[\da-f]{7,} [\[(]|\(bare\))", re.M)
_ELSEWHERE = re.compile(r"-C$|-R|--(?:repo|git-dir|work-tree|all$|remotes|recurse-submodules)")
_OTHER_REPOSITORIES = frozenset({"clone", "submodule", "subtree", "init"})
# These print nothing that could be taken for git's output.
_QUIET = frozenset({"cd", "echo", "printf", "head", "tail", "grep", "wc", "sleep", "true", "rm", "mkdir", "pwd", "ls"})
_MOST_COMMITS = 8


def questions(command: str, folder: str, runs_there: bool) -> list[str]:
    """Which of the answers below its output holds about a folder. A worktree that it adds is named by its path."""
    clauses = []
    for clause in clauses_of(command):
        if clause.program == "git" and clause.arguments[:2] == ["-C", folder]:
            clause = replace(clause, arguments=clause.arguments[2:])
        elif clause.program in ("git", "gh") and not runs_there:
            return []
        if _looks_elsewhere(clause):
            return []
        clauses.append(clause)
    asked = [question for clause in clauses if (question := _question(clause))]
    # One clause's output cannot be told from another's.
    return [question for question in asked if f"not {question}" not in asked and not question.startswith("not ")]


def _looks_elsewhere(clause: Clause) -> bool:
    if any(variable.startswith(("GIT_DIR", "GIT_WORK_TREE", "GH_REPO")) for variable in clause.variables):
        return True
    if clause.program in ("git", "gh"):
        first = clause.arguments[:2]
        return any(map(_ELSEWHERE.match, clause.arguments)) or not _OTHER_REPOSITORIES.isdisjoint(first)
    return clause.program not in _QUIET and not (clause.program == "cat" and clause.heredoc)


def _question(clause: Clause) -> str:
    words = [word for word in clause.arguments if not word.startswith("-")]
    match [clause.program, *words]:
        case ["git", "push" | "pull" | "fetch", *named]:
            return "reached" if named[:1] in ([], ["origin"]) else "not reached"
        case ["git", "remote"]:
            return "remotes"
        case ["git", "remote", "get-url", name] | ["git", "config", name]:
            return "origin" if name in ("origin", "remote.origin.url") else "not origin"
        case ["git", "commit", *_]:
            return "commit"
        case ["git", "log" | "rev-parse", *named]:
            foreign = any(re.search(r"FETCH_HEAD|upstream|/", word.replace("origin/", "")) for word in named)
            return "not commit" if foreign else "commit"
        case ["git", "worktree", "list"]:
            return "worktrees"
        case ["git", "worktree", "add", *_]:
            pairs = pairwise(clause.arguments[1:])
            paths = (word for before, word in pairs if word[:1] != "-" and before not in ("-b", "-B", "--reason"))
            return f"added {next(paths, '.')}"
        case ["gh", "pr", "create", *_] | ["gh", "repo", "view"]:
            return "base"
        case ["gh", "pr", "view", *named] if not any("/" in word for word in named):
            return "base" if "--json" not in clause.arguments or "url" in named else "not base"
        case ["gh", *_]:
            return "not base"
    return ""


def answers(question: str, output: str, folder: str) -> Iterator[Clue]:
    if question == "remotes":
        yield from _sole("origin", _ORIGIN, output)
    elif question == "origin":
        yield from _sole("origin", _BARE_URL, output)
    elif question == "base" and not _FROM_FORK.search(output):
        yield from _sole("base", _BASE, output)
    elif question == "reached" and "submodule" not in output:
        for kind, old in _sole("reached", _REACHED, output):
            yield kind, old
            yield from (("moved", f"{old} {new}") for _, new in _sole("moved", _MOVED, output))
    elif question == "commit":
        commits = ["".join(groups).rstrip() for groups in _COMMIT.findall(output)] or _WHOLE_ID.findall(output)
        yield from (("commit", digest(commit)) for commit in commits[:_MOST_COMMITS])
    elif question == "worktrees" and folder in (listed := _LISTED.findall(output)):
        yield "main", listed[0]
        yield from (("checkout", path) for path in listed)
    elif question.startswith("added ") and "HEAD is now at" in output and not re.search(r"[$~`]", question):
        yield "checkout", normpath(join(folder, question.removeprefix("added ")))


def _sole(kind: Kind, pattern: re.Pattern[str], output: str) -> list[Clue]:
    remotes = {normalise_remote(url) for url in pattern.findall(output)}
    return [(kind, remote) for remote in remotes if len(remotes) == 1]
