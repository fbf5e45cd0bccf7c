"""What a call leaves behind: edited files, commits, pull requests, and the branch. Only its own output proves one."""

import re
from collections.abc import Iterator
from posixpath import join, normpath
from typing import Literal

import msgspec
import re2

from forge.events.hosts.tools import Call, Edit, Shell
from forge.projections.calls import vocabulary
from forge.projections.calls.files import files_of
from forge.projections.calls.shell import Clause, clauses_of
from forge.projections.folders import are_nested

Kind = Literal["edit", "commit", "pr", "branch", "amend", "rewrite", "move", "checkout", "onto"]
# With a path, a hash and its subject, a number and its address, a name, the new hash, nothing, a folder, a branch and
# the other worktree that has it, or a hash and its branch.
Product = tuple[Kind, str, str]

# These spare most commands the splitting into clauses, which an import would feel.
_MAY_MAKE = re2.compile(
    rb"git .*(?:commit|cherry-pick|revert|rebase|reset|checkout|switch|status|branch|--abbrev-ref|filter-|pull -r)"
    rb"|[pm]r (?:create|checkout)"
    rb"|(?:cat|echo|printf)\b(?:[^|;&\n]*[^|;&\n2])?>|\btee |\b(?:sed|perl) (?:-\w+ )?-\w*i|apply_patch"
)
_COMMITTED = re.compile(r"^\[(\S+|detached HEAD)(?: \([^)\n]+\))? ([\da-f]{7,64})\] (.*)", re.M)
_LOGGED = re.compile(r"^([\da-f]{7,64}) (?:\(HEAD[^)\n]*\) )?(.+)", re.M)
_WHOLE_HASH = re.compile(r"^[\da-f]{7,64}$", re.M)
_ADDRESS = r"https?://[\w.:-]+/[\w./-]+/(?:pull|merge_requests)/(\d{1,9})"
_OPENED, _RETURNED = re.compile(rf"^ *({_ADDRESS})\s*$", re.M), re.compile(f"({_ADDRESS})")
_OPENING_TOOL = re.compile(r"create_(?:pull|merge)_request$")
_ON_BRANCH = re.compile(
    r"^(?:On branch (\S+)$|(?:Switched to(?: a new| and reset)?|Reset) branch '(\S+)'|Already on '(\S+)'"
    r"|## (\S+?)\.\.\.\S|\[(\S+)(?: \([^)\n]+\))? [\da-f]{7,64}\] |HEAD detached |Note: switching to )",
    re.M,
)
_REVISION = re.compile(r"--(?:hard|soft|keep)$|(?:HEAD|@)[~^]|[\da-f]{7,64}$|(?:origin|upstream)/|main$|master$")
_FILE = re.compile(r"(?!-|/dev/)[\w./@+-]*\w")


class Attempt(msgspec.Struct, omit_defaults=True):
    """What is kept of a call until its result comes."""

    edits: list[str] = []
    commits: bool = False
    message: str = ""  # of a commit that git is then asked about
    asks_head: bool = False
    amends: bool = False
    rewrites: bool = False  # Earlier commits may be gone, or have other hashes.
    elsewhere: bool = False  # It commits outside the session's folder.
    opens: Literal["", "command", "tool"] = ""
    branch: Literal["", "shown", "named", "changed"] = ""  # in the folder given; `named` is the whole output
    worktree: str = ""  # that the branch is of, unless that is the session's own


def attempt_of(call: Call, folder: str, home: str) -> Attempt | None:
    """`folder` is where the session is now, and `home` where it began."""
    folder = normpath(join(folder, call.folder)) if call.folder else folder
    if isinstance(call, Edit):
        return Attempt([normpath(join(folder, path)) for path in call.paths])
    if not isinstance(call, Shell):
        return Attempt(opens="tool") if _OPENING_TOOL.search(call.name) else None
    if not _MAY_MAKE.search(call.command[:4000].encode(errors="replace")):
        return None
    found, clauses, places = Attempt(), clauses_of(call.command), set[str]()
    for clause in clauses:
        if clause.program in ("cd", "pushd"):
            folder = normpath(join(folder, next(iter(clause.arguments), "~")))
        elif clause.program in ("git", "gh", "glab") and not vocabulary.only_asks(clause):
            there = normpath(join(folder, *clause.arguments[1:2])) if "-C" in clause.arguments[:1] else folder
            places.add(there)
            found.elsewhere |= bool(home) and "commit" in clause.arguments and not are_nested(there, home)
            _note_git(found, clause, call.command, len(clauses))
        elif not re.search("[$~`]", folder):
            found.edits += [normpath(join(folder, path)) for path in _written(clause, call)]
    if found.branch and places != {home}:
        there = places.pop()
        is_apart = not (home and are_nested(there, home)) or "worktree" in there.removeprefix(home) * (
            len(there) > len(home)
        )
        found.branch, found.worktree = (found.branch, there) if is_apart and not places else ("", "")
    return found if found != Attempt() else None


def _written(clause: Clause, call: Shell) -> list[str]:
    if clause.program == "apply_patch":
        return [path for path, edited in files_of(call) if edited]
    paths = [clause.writes] if vocabulary.writes_text(clause) else []
    if clause.program == "tee":
        paths = clause.arguments
    elif clause.program in ("sed", "perl") and vocabulary.edits_files(clause):
        paths = [word for word in clause.arguments if word and word[0] != "-"][1:]
    return list(filter(_FILE.fullmatch, paths))


def _note_git(found: Attempt, clause: Clause, command: str, clauses: int) -> None:
    words = clause.arguments
    found.amends |= "--amend" in words
    found.rewrites |= not {"rebase", "--rebase"}.isdisjoint(words) and {"--abort", "--continue"}.isdisjoint(words)
    found.rewrites |= "reset" in words and "--" not in words and any(map(_REVISION.match, words))
    match [clause.program, *vocabulary.subcommands(clause)]:
        case ["git", "filter-branch" | "filter-repo"]:
            found.rewrites |= "--analyze" not in words
        case ["git", "pull"]:
            found.rewrites |= "-r" in words
        case ["git", "commit" | "cherry-pick" | "revert" | "rebase"]:
            found.commits, found.branch = True, found.branch or "shown"
        case ["git", "log" | "show"] if found.commits:
            found.message = command[command.find("commit") :][:400]
        case ["git", "rev-parse"] if found.commits and words[-1] == "HEAD" and "--abbrev-ref" not in words:
            found.asks_head = command.count("rev-parse") == 1 and bool(re.search(r"&&\s*git rev-parse", command))
        case ["git", "branch" | "rev-parse"] if words[1:] in (["--show-current"], ["--abbrev-ref", "HEAD"]):
            found.branch = "named" if clauses == 1 else found.branch
        case ["git", "checkout" | "switch"] | ["gh", "pr", "checkout"] if "--" not in words:
            found.branch = "changed"
        case ["git", "branch"] if "-m" in words or "-M" in words:
            found.branch = "changed"
        case ["git", "status"]:
            found.branch = found.branch or "shown"
        case ["gh", "pr", "create"] | ["glab", "mr", "create"]:
            found.opens = "" if re.search(r"\|\|\s*(?:gh|glab) ", command) else "command"


def products(attempt: Attempt, output: str, failed: bool) -> Iterator[Product]:
    """A commit stands even if the push after it failed."""
    yield from (("edit", path, "") for path in attempt.edits if not failed)
    if attempt.rewrites and (not failed or re.search("HEAD is now at|Successfully rebased|ould not apply", output)):
        yield "rewrite", "", ""
    if attempt.commits:
        reported = _COMMITTED.findall(output)
        commits = [(name, subject.strip()) for _, name, subject in reported]
        yield from (("onto", name, branch) for branch, name, _ in reported if branch != "detached HEAD")
        if not (commits or failed or re.search(r"nothing (?:added )?to commit|no changes added", output)):
            # A quiet commit is known by the log's first line, if that has the subject just given.
            commits = [each for each in _LOGGED.findall(output)[:1] if each[1].strip() in attempt.message]
            commits = commits or [(name, "") for name in _WHOLE_HASH.findall(output)[-1:] if attempt.asks_head]
        yield from (("commit", name, subject[:100]) for name, subject in commits)
        yield from (("amend", name, "") for name, _ in commits[-1:] if attempt.amends)
        if attempt.amends and not (commits or failed):  # A quiet one leaves the new hash unknown.
            yield "rewrite", "", ""
    if attempt.opens and "already exists" not in output:
        returned = [] if failed else _RETURNED.findall(output)[:1]
        opened = _OPENED.findall(output) if attempt.opens == "command" else returned
        yield from (("pr", number, address) for address, number in opened[-1:])
    kind: Kind = "checkout" if attempt.worktree else "branch"
    if attempt.branch == "named" and not failed and len(words := output.split()) == 1:
        yield kind, words[0], attempt.worktree
    elif attempt.branch and (named := _ON_BRANCH.findall(output)):
        yield kind, "".join(named[-1]), attempt.worktree
    elif attempt.branch == "changed" and not (failed or "Updated " in output):
        yield kind, "", attempt.worktree
