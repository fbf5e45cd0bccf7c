"""The files that a session's latest calls read, edited or found, less those that it then removed."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePosixPath
from posixpath import join, normpath

from forge.events.hosts.tools import Call, Search, Shell
from forge.events.model import Event
from forge.projections.brief.sections import Section, listing
from forge.projections.calls import vocabulary
from forge.projections.calls.files import files_of
from forge.projections.calls.outcomes import Ended
from forge.projections.calls.shell import Clause, clauses_of
from forge.projections.folders import is_within
from forge.projections.text import quoted

_WHOLE = 130  # A path that would be cut is of little use.
_MOST, _EDIT_LEAD = 30, 5  # An edited file ranks as if it were that many more recent.
_MOST_FOUND, _WIDE_SEARCH, _SEARCHES = 8, 25, 12
_SEARCHING = vocabulary.SEARCHERS | {"cd", "echo", "printf", "true"}
_MAY_LACK = re.compile(r"2> ?/dev/null|\|\|")
_DELETED = re.compile(r"^D (\S.*)", re.M)  # as a patch reports it
_HIT = re.compile(r"^((?:[\w.@+-]*/)+[\w.@+-]+\.[A-Za-z]\w*)(?::|$)", re.M)
# What a host keeps for itself: memory, transcripts, saved outputs and installed plugins.
_HOSTS_OWN = re.compile(r"/\.(?:claude|codex|gemini|qwen|copilot|pi)/(?:projects|plugins|sessions|memories|tmp)/")


class Files:
    """Paths are whole. `here` is where the events begin, and `edits` are the whole session's."""

    def __init__(self, events: Iterable[tuple[Event, Ended | None]], cwd: str, here: str, edits: set[str]) -> None:
        self.used: dict[str, bool] = {}  # whether it was edited, in order of last use
        self._cwd, self._edits, self._folders, self._gone = cwd, edits, [cwd], set[str]()
        self._searches: list[tuple[str, str]] = []  # where each ran, and its output
        began_in = {}  # A host may tell of a command's `cd` before its result.
        for event, ended in events:
            if event.type == "session/start":
                here = event.data.get("movedTo") or here
            elif event.type == "tool/call":
                began_in[event.data["call"]] = here
            elif ended and not ended.outcome.stop:
                folder = join(began_in.get(event.data["call"], here), ended.call.folder)
                self._note(ended.call, folder, event.data["output"], ended.outcome.flagged)

    def _note(self, call: Call, folder: str, output: str, failed: bool) -> None:
        files = [] if failed else files_of(call)
        gone = _DELETED.findall(output) if "Updated the following" in output[:200] else []
        searches = isinstance(call, Search)
        self._folders += [normpath(folder)] * bool(call.folder)
        if isinstance(call, Shell):
            clauses = clauses_of(call.command)
            searches = all(each.piped or each.program in _SEARCHING for each in clauses)
            if _MAY_LACK.search(call.command) or "No such file" in output:  # It may have tried one that is not there.
                files = [(path, edited) for path, edited in files if edited]
            if moves := [clause for clause in clauses if clause.program in ("cd", "pushd")]:
                target = "".join(moves[0].arguments[:1]) if moves == clauses[:1] else "$"
                if not target or re.search("^-|[$~`]", target):  # It is not known where the rest ran.
                    files, searches = [file for file in files if file[0].startswith("/")], False
                else:
                    folder = join(folder, target)
            gone += [path for clause in clauses for path in _removed(clause)]
        for path, edited in files:
            whole = _whole(folder, path)
            self.used[whole] = self.used.pop(whole, False) or edited or whole in self._edits
        if searches and not failed:
            self._searches.append((folder, output))
        for path in gone:
            self._gone.add(whole := _whole(folder, path))
            self.used = {each: edited for each, edited in self.used.items() if not _is_removed(each, whole)}

    def base(self, worktrees: Iterable[str]) -> str:
        """The folder that holds most of them, which may be another worktree."""
        latest = list(self.used)[-_MOST:]
        tops = dict.fromkeys([self._cwd, *self._folders[-8:], *worktrees])
        held = {top: sum(is_within(path, top) for path in latest) for top in tops}
        return self._cwd and max(held, key=held.__getitem__)

    def sections(self, base: str) -> list[Section]:
        latest = list(self.used)[::-1]

        def short(path: str) -> str:
            return path.removeprefix(f"{base}/") if base else path

        def fits(path: str) -> bool:
            return len(short(path).encode()) <= _WHOLE

        def is_outside(path: str) -> bool:
            return short(path)[:1] in "/~" or "node_modules/" in path

        def rank(place: int) -> tuple[bool, bool, int]:
            edited, outside = self.used[path := latest[place]], is_outside(latest[place])
            return bool(_HOSTS_OWN.search(path)), outside and not edited, place - _EDIT_LEAD * (edited and not outside)

        def shown(path: str) -> str:
            return quoted(short(path), _WHOLE) + "*" * self.used.get(path, False)

        used = [latest[place] for place in sorted(range(len(latest)), key=rank) if fits(latest[place])]
        found = [path for path in self._found() if not is_outside(path) and fits(path)]
        where = f" in {quoted(base, _WHOLE)}" * (base != self._cwd)
        return [
            listing(f"Files read or edited{where} (* edited)", used, shown, _MOST, 800),
            Section("Files that searches listed", list(map(shown, found[:_MOST_FOUND])), 0),
        ]

    def _found(self) -> list[str]:
        """A file counts for more the later and the narrower the searches that listed it."""
        weights: dict[str, float] = {}
        for age, (folder, output) in enumerate(self._searches[::-1][:_SEARCHES]):
            hits = Counter(_HIT.findall(output, 0, 8000))
            for hit in hits if len(hits) <= _WIDE_SEARCH else ():
                path = _whole(folder, hit)
                weights[path] = weights.get(path, 0) + (hits[hit] / len(hits)) ** 0.5 / (age + 4)
        unused = (path for path in sorted(weights, key=lambda path: -weights[path]) if path not in self.used)
        return [path for path in unused if not any(_is_removed(path, gone) for gone in self._gone)]


def _whole(folder: str, path: str) -> str:
    return normpath(path if path[:1] == "~" else join(folder, path))


def _is_removed(path: str, gone: str) -> bool:
    return is_within(path, gone) or ("*" in gone and PurePosixPath(path).match(gone))


def _removed(clause: Clause) -> list[str]:
    program, *words = (clause.program == "git" and clause.arguments) or [clause.program, *clause.arguments]
    paths = [word for word in words if word[:1] != "-"]
    if program == "worktree" and paths[:1] == ["remove"]:
        return paths[1:]
    return paths if program == "rm" and "--cached" not in words else paths[:-1] if program == "mv" else []
