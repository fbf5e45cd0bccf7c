"""What kind of work a clause is. These lists name common programs, never one project's."""

import re
from functools import lru_cache

from forge.projections.calls.shell import SHELLS, Clause

READERS = frozenset({"cat", "head", "tail", "sed", "nl", "less", "bat"})
SEARCHERS = frozenset({"grep", "egrep", "rg", "ag", "find", "fd", "ls", "tree", "wc", "stat", "file", "diff", "du"})
_GLUE = frozenset({
    "cd", "pushd", "popd", "pwd", "echo", "printf", "sleep", "true", "false", "test", "[", "which", "type", "date",
    "sort", "uniq", "cut", "tr", "awk", "tee", "column", "basename", "dirname", "realpath", "read", "set", "exit",
    "source", ".", "mkdir", "mktemp", "rm", "cp", "mv", "touch", "chmod", "ln", "seq", "printenv", "whoami", "ps",
    "break", "continue", "wait", "kill", "comm", "paste", "xxd", "od", "export",
})  # fmt: skip
_ANY_GLUE = _GLUE | READERS | SEARCHERS
_ROUTINE_GIT = frozenset({
    "status", "diff", "log", "show", "add", "commit", "push", "pull", "fetch", "branch", "checkout", "switch",
    "restore", "reset", "merge", "rebase", "rev-parse", "rev-list", "merge-base", "blame", "grep", "ls-files",
    "ls-tree", "cat-file", "remote", "rm", "mv", "tag", "config", "cherry-pick", "show-ref", "for-each-ref", "",
})  # fmt: skip
_CHANGING_GLUE = frozenset({"source", ".", "export", "mkdir", "rm", "cp", "mv", "touch", "chmod", "ln", "kill"})
_LOOKING = frozenset({
    "list", "ls", "ls-files", "show", "status", "get", "describe", "view", "log", "logs", "diff", "ps", "info", "env",
    "version", "help", "freeze", "branch", "rev-parse", "lsof", "pgrep", "--help", "-help", "--version", "-version",
    "ping", "dig", "nslookup", "nc", "ss", "netstat", "df", "id", "uname", "man",
})  # fmt: skip
# With one of these, a program does not do its work, and so its success proves nothing.
_INQUIRIES = frozenset({
    "-help", "--help", "--version", "--dry-run", "--dryrun", "--just-print", "--collect-only", "--co", "--no-run",
    "--list", "-list", "--listTests", "--list-tests", "--showConfig", "--show-config", "--setup-plan", "--fixtures",
})  # fmt: skip
_CHORES = frozenset({"install", "ci", "venv", "clone", "stash"})
INTERPRETERS = re.compile(r"python[\d.]*$|node$|deno$|bun$|ruby$|perl$|php$|Rscript$|tsx$|ts-node$")
QUERY_LANGUAGES = frozenset({"jq", "yq", "xq", "awk", "sqlite3", "duckdb", "xmllint"})
_TEST = re.compile(r"(?:py|vi|unit|c|nex)?test(?::\w+)?|jest|mocha|rspec|phpunit")
_LINT = re.compile(r"lint|check$|clippy|\b(?:ruff|flake8|rubocop|biome)\b")
_CHECK = re.compile(
    rf"{_LINT.pattern}|test|spec|fmt|format|build|\b(?:{_TEST.pattern}|vet|tsc|mypy|black|prettier|tox)\b"
)
_METHOD = re.compile(r"(?:^|-X ?|--method[ =]|--request[ =])(GET|POST|PUT|PATCH|DELETE)\b")
_SENDING = frozenset({"-d", "-f", "-F", "--data", "--data-raw", "--data-binary", "--field", "--raw-field", "--input"})
_SUBCOMMAND = re.compile(r"[a-z][a-z0-9]*(?:[-:_][a-z0-9]+)*$")
_VALUED_OPTIONS = frozenset(
    {"-C", "-c", "-n", "-f", "-p", "-R", "--namespace", "--context", "--profile", "--prefix", "--repo"}
)


def subcommands(clause: Clause) -> list[str]:
    """The bare words that choose what a program does, as in `docker compose logs`."""
    if clause.subcommands is None:
        clause.subcommands = _subcommands(clause)
    return clause.subcommands


def _subcommands(clause: Clause) -> list[str]:
    found: list[str] = []
    arguments = iter(clause.arguments)
    for word in arguments:
        if not found and word.startswith("-"):
            if word in _VALUED_OPTIONS:
                next(arguments, None)
        elif _SUBCOMMAND.match(word) and len(found) < 2:
            found.append(word)
        else:
            break
    if clause.program == "git" and found[:1] not in (["stash"], ["worktree"], ["bisect"], ["submodule"]):
        return found[:1]
    return found


def name(clause: Clause) -> str:
    return " ".join([unversioned(clause.program), *subcommands(clause)])


def unversioned(program: str) -> str:
    return program.rstrip("0123456789.") or program


def is_browsing(clause: Clause) -> bool:
    return clause.program in READERS or clause.program in SEARCHERS


def is_glue(clause: Clause) -> bool:
    return clause.program in _ANY_GLUE or (clause.piped and clause.program in QUERY_LANGUAGES)


def without_glue(clauses: list[Clause]) -> list[Clause]:
    return [clause for clause in clauses if not is_glue(clause)]


def is_a_look_at_git(clause: Clause) -> bool:
    return name(clause) in ("git status", "git diff", "git log", "git show")


def writes_text(clause: Clause) -> bool:
    return clause.program in ("cat", "echo", "printf") and bool(clause.writes) and not clause.writes.startswith("/dev/")


def edits_files(clause: Clause) -> bool:
    in_place = clause.program in ("sed", "perl") and any(re.match(r"-\w*i", word) for word in clause.arguments[:3])
    return in_place or clause.program in ("apply_patch", "patch")


def only_asks(clause: Clause) -> bool:
    if clause.arguments[-1:] == ["-h"] or "help" in clause.arguments[:2]:
        return not is_glue(clause)
    dry_run = "-n" in clause.arguments and (clause.program == "make" or clause.program in SHELLS)
    return dry_run or any(word in _INQUIRIES or word.startswith("--dry-run=") for word in clause.arguments)


def changes_state(clause: Clause) -> bool:
    """Whether it could be why the same command then works."""
    if is_glue(clause):
        return clause.program in _CHANGING_GLUE
    if (asks := only_asks(clause)) or "install" in subcommands(clause):  # whatever the package is called
        return not asks
    return not (is_lint(clause) or is_test(clause)) and _LOOKING.isdisjoint(
        [*name(clause).split(), *clause.arguments[-1:]]
    )


def is_routine(clause: Clause) -> bool:
    """Looking around, shell glue, and everyday git with its pull requests."""
    if clause.routine is None:
        clause.routine = _is_routine(clause)
    return clause.routine


def _is_routine(clause: Clause) -> bool:
    if clause.program == "git":
        return next(iter(subcommands(clause)), "") in _ROUTINE_GIT
    if clause.program in ("gh", "glab") and clause.arguments[:1] in (["pr"], ["mr"], ["issue"], ["repo"], ["auth"]):
        return True
    return is_glue(clause)


def changes_history(clause: Clause) -> bool:
    return clause.program == "git" and subcommands(clause) in (
        ["push"],
        ["pull"],
        ["merge"],
        ["rebase"],
        ["cherry-pick"],
    )


def is_check(clause: Clause) -> bool:
    """Formatting, linting, building or testing."""
    return _names_a_check(name(clause))


@lru_cache(maxsize=256)
def _names_a_check(words: str) -> bool:
    return bool(_CHECK.search(words))


def is_chore(clause: Clause) -> bool:
    """Installing, cloning and asking for a version, which are the same in every project."""
    return "--version" in clause.arguments[:1] or not _CHORES.isdisjoint(subcommands(clause))


def is_test(clause: Clause) -> bool:
    module = clause.arguments[1:2] if clause.arguments[:1] == ["-m"] else ()
    return _names_a_test(clause.program, *subcommands(clause), *module)


@lru_cache(maxsize=256)
def _names_a_test(*words: str) -> bool:
    return any(map(_TEST.fullmatch, words)) and "install" not in words


def is_lint(clause: Clause) -> bool:
    return bool(_LINT.search(name(clause)))


def method_of(clause: Clause) -> str:
    """Of an HTTP request."""
    if found := _METHOD.search(" ".join(clause.arguments)):
        return found[1]
    sending = _SENDING - {"-f"} if clause.program == "curl" else _SENDING
    return "GET" if sending.isdisjoint(word.partition("=")[0] for word in clause.arguments) else "POST"


def carries_a_message(clause: Clause) -> bool:
    """A commit, a pull request or an issue: long, but prose."""
    return (
        clause.program in ("git", "gh", "glab", "hg", "jj")
        and "api" not in clause.arguments[:1]
        and any(
            word in ("commit", "-m", "--body", "--body-file", "--message", "--title", "--description")
            for word in clause.arguments
        )
    )
