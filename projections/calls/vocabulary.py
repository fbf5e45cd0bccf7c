"""What kind of work a step is. These lists name common programs, never one project's."""

import re

from forge.projections.calls.shell import SHELLS, Step

READERS = frozenset({"cat", "head", "tail", "sed", "nl", "less", "bat"})
SEARCHERS = frozenset({"grep", "egrep", "rg", "ag", "find", "fd", "ls", "tree", "wc", "stat", "file", "diff", "du"})
_GLUE = frozenset({
    "cd", "pushd", "popd", "pwd", "echo", "printf", "sleep", "true", "false", "test", "[", "which", "type", "date",
    "sort", "uniq", "cut", "tr", "awk", "tee", "column", "basename", "dirname", "realpath", "read", "set", "exit",
    "source", ".", "mkdir", "mktemp", "rm", "cp", "mv", "touch", "chmod", "ln", "seq", "printenv", "whoami", "ps",
    "break", "continue", "wait", "kill", "comm", "paste", "xxd", "od", "export",
})  # fmt: skip
_ROUTINE_GIT = frozenset({
    "status", "diff", "log", "show", "add", "commit", "push", "pull", "fetch", "branch", "checkout", "switch",
    "restore", "reset", "merge", "rebase", "rev-parse", "rev-list", "merge-base", "blame", "grep", "ls-files",
    "ls-tree", "cat-file", "remote", "rm", "mv", "tag", "config", "cherry-pick", "show-ref", "for-each-ref", "",
})  # fmt: skip
_CHANGING_GLUE = frozenset({"source", ".", "export", "mkdir", "rm", "cp", "mv", "touch", "chmod", "ln", "kill"})
_LOOKING = frozenset({
    "list", "ls", "ls-files", "show", "status", "get", "describe", "view", "log", "logs", "diff", "ps", "info", "env",
    "version", "help", "freeze", "branch", "rev-parse", "lsof", "pgrep", "--help", "-help", "--version",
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
_CHECK = re.compile(
    r"test|spec|lint|fmt|format|\bvet\b|build|check$|clippy|\b(tsc|mypy|ruff|black|prettier|jest|tox)\b"
)
_TEST = re.compile(r"(?:py|vi|unit|c|nex)?test(?::\w+)?|jest|mocha|rspec")
_SUBCOMMAND = re.compile(r"[a-z][a-z0-9]*(?:[-:_][a-z0-9]+)*$")
_VALUED_OPTIONS = frozenset(
    {"-C", "-c", "-n", "-f", "-p", "-R", "--namespace", "--context", "--profile", "--prefix", "--repo"}
)


def subcommands(step: Step) -> list[str]:
    """The bare words that choose what a program does, as in `docker compose logs`."""
    if step.subcommands is None:
        step.subcommands = _subcommands(step)
    return step.subcommands


def _subcommands(step: Step) -> list[str]:
    found: list[str] = []
    arguments = iter(step.arguments)
    for word in arguments:
        if not found and word.startswith("-"):
            if word in _VALUED_OPTIONS:
                next(arguments, None)
        elif _SUBCOMMAND.match(word) and len(found) < 2:
            found.append(word)
        else:
            break
    if step.program == "git" and found[:1] not in (["stash"], ["worktree"], ["bisect"], ["submodule"]):
        return found[:1]
    return found


def name(step: Step) -> str:
    return " ".join([step.program.rstrip("0123456789.") or step.program, *subcommands(step)])


def is_browsing(step: Step) -> bool:
    return step.program in READERS or step.program in SEARCHERS


def is_glue(step: Step) -> bool:
    return is_browsing(step) or step.program in _GLUE or (step.piped and step.program in QUERY_LANGUAGES)


def edits_files(step: Step) -> bool:
    in_place = step.program in ("sed", "perl") and any(re.match(r"-\w*i", word) for word in step.arguments[:3])
    return in_place or step.program in ("apply_patch", "patch")


def only_asks(step: Step) -> bool:
    if step.arguments[-1:] == ["-h"] or "help" in step.arguments[:2]:
        return not is_glue(step)
    dry_run = "-n" in step.arguments and (step.program == "make" or step.program in SHELLS)
    return dry_run or any(word in _INQUIRIES or word.startswith("--dry-run=") for word in step.arguments)


def changes_state(step: Step) -> bool:
    """Whether it could be why the same command then works."""
    if is_glue(step):
        return step.program in _CHANGING_GLUE
    if (asks := only_asks(step)) or "install" in subcommands(step):  # whatever the package is called
        return not asks
    return not (is_lint(step) or is_test(step)) and _LOOKING.isdisjoint([*name(step).split(), *step.arguments[-1:]])


def is_routine(step: Step) -> bool:
    """Looking around, shell glue, and everyday git with its pull requests."""
    if step.routine is None:
        step.routine = _is_routine(step)
    return step.routine


def _is_routine(step: Step) -> bool:
    if step.program == "git":
        return next(iter(subcommands(step)), "") in _ROUTINE_GIT
    if step.program in ("gh", "glab") and step.arguments[:1] in (["pr"], ["mr"], ["issue"], ["repo"], ["auth"]):
        return True
    return is_glue(step)


def changes_history(step: Step) -> bool:
    return step.program == "git" and subcommands(step) in (["push"], ["pull"], ["merge"], ["rebase"], ["cherry-pick"])


def is_check(step: Step) -> bool:
    """Formatting, linting, building or testing."""
    return bool(_CHECK.search(name(step)))


def is_chore(step: Step) -> bool:
    """Installing, cloning and asking for a version, which are the same in every project."""
    return "--version" in step.arguments[:1] or not _CHORES.isdisjoint(subcommands(step))


def is_test(step: Step) -> bool:
    words = [step.program, *subcommands(step), *(step.arguments[1:2] if step.arguments[:1] == ["-m"] else ())]
    return any(map(_TEST.fullmatch, words)) and "install" not in words


def is_lint(step: Step) -> bool:
    return bool(re.search(r"lint|check$|clippy|\b(ruff|flake8|rubocop|biome)\b", name(step)))


def carries_a_message(step: Step) -> bool:
    """A commit, a pull request or an issue: long, but prose."""
    return (
        step.program in ("git", "gh", "glab", "hg", "jj")
        and "api" not in step.arguments[:1]
        and any(
            word in ("commit", "-m", "--body", "--body-file", "--message", "--title", "--description")
            for word in step.arguments
        )
    )
