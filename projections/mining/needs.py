"""What a command is for, judged by what it touches. Agents repeat a purpose, not a text.

A need is a key such as `endpoint:gh api pulls/*/comments`. Its digest is a candidate's id, so keys should not change.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

from forge.events.model import digest
from forge.projections.calls import vocabulary
from forge.projections.calls.shell import SHELLS, Clause
from forge.projections.mining import shapes

_HTTP_CLIENTS = frozenset({"curl", "wget", "http", "https", "xh"})
_URL = re.compile(r"https?://([^/\s'\"`]+)([^\s'\"`?#]*)")
_URL_WITHOUT_SCHEME = re.compile(r"(?:^| )(\$\{?\w+\}?|localhost(?::\d+)?|[\w.-]+:\d+)(/[^\s'\"`?#]*)")
_VARYING = re.compile(r"\d+|.*[$:{<].*|[0-9a-f-]{7,}|.*\d{3}.*")
_DATA_FILE = re.compile(
    r"([\w*}-]{1,60})\.(jsonl|ndjson|json|csv|tsv|ya?ml|toml|xml|log|parquet|sqlite3?|db|ipynb|har|tfstate)\b(?!\()"
)
_SAME_FORMAT = {"ndjson": "jsonl", "yml": "yaml", "tsv": "csv", "sqlite3": "db", "sqlite": "db"}
_ROW_FORMATS = frozenset({"jsonl", "csv", "log", "parquet", "db"})
_REWRITES = re.compile(r"\.replace\(|re\.sub\(|\.gsub")
_WRITES = re.compile(r"\.write(?:_text|FileSync)?\(|writeFileSync")
_IMPORT = re.compile(r"(?:^|;)\s*(?:from|import) +([\w.]+)|require\(['\"]([\w@/.-]+)", re.M)
_PLUMBING_MODULES = frozenset({"sys", "os", "re", "json", "pathlib", "collections", "time", "fs", "path", "itertools"})
# Where package managers unpack sources, by the name that the need has.
_DEPENDENCIES = {
    "node_modules": r"(?:^|/)node_modules/(?!\.)",
    "site-packages": r"(?:^|/)(?:site|dist)-packages/",
    ".terraform": r"(?:^|/)\.terraform/",
    "~/.cargo/registry": r"/\.cargo/(?:registry|git)\b",
    "~/go/pkg": r"/pkg/mod\b|GOMODCACHE\W*/",
    "~/.m2/repository": r"/\.m2/repository",
    "~/.gradle/caches": r"/\.gradle/caches",
    "~/.nuget/packages": r"/\.nuget/packages",
    "~/.pub-cache/hosted": r"/\.pub-cache/",
    "gems": r"/gems/[\w.*-]+-[\d*]",
}
_DEPENDENCY = re.compile("|".join(f"({pattern})" for pattern in _DEPENDENCIES.values()))
_MAY_BE_A_DEPENDENCY = re.compile(r"node_modules/|-packages/|/\.[cmgnp]|\.terraform/|pkg/mod|GOMODCACHE|/gems/")
_SKILLS_SCRIPT = re.compile(r"skills/([\w-]+)/scripts/")
_QUERY_OPTIONS = frozenset({"--jq", "--query", "--template"})
_ELSEWHERE = re.compile(r"node_modules/|require\.resolve")
_LOOP = re.compile(r"\b(?:for \w+ in|while) .*\bdo\b", re.S)
_SCRIPT_CHARS, _QUERY_CHARS = 80, 40
_LOOKING = vocabulary.READERS | vocabulary.SEARCHERS | {"cd", "echo", "sort", "cut", "pwd", "git"}
_MAY_DO_MORE = re.compile(r"<<|\bdo\b|git(?: -C \S+)? (?!status|diff|log|show|add|commit|push|branch|fetch|checkout)")
# Their tool finds a place or sets a variable, whatever the rest of the call was, so the calls give no script.
UNSCRIPTED = ("outside:", "setting:")
USE = "use:"  # and a skill's name: a run of its script, which is no need but the end of one
_SUFFIX = re.compile(r"\.(\w+)$")
# awk mostly picks a column while browsing, whereas `uniq` ends a tally.
_ANALYSING = vocabulary.QUERY_LANGUAGES - {"awk"} | {"uniq"}
_FILTERS = vocabulary.QUERY_LANGUAGES | {"grep", "rg", "sed", "cut", "sort"}


class Need(NamedTuple):
    key: str  # empty for a script that can be known again only by its shape
    telling: bool = True  # Otherwise it counts towards a need that other calls show, but is no sign of one.
    shape: int = 0


def need_of(command: str, clauses: list[Clause], cwd: str) -> Need | None:
    if "skills/" in command and (skill := _skill_run(clauses)):
        return Need(USE + skill)
    if all(clause.program in _LOOKING for clause in clauses) and not _MAY_DO_MORE.search(command):  # as most do
        need = next(_outside(command, clauses), None)
    else:
        need = _need(command, [unwrapped(clause) for clause in clauses] if " g" in command else clauses)
    if need and not need.key.startswith(UNSCRIPTED):
        command = _shape(shapes.without_cd(command, cwd))
    return need and Need(need.key, need.telling, crc32(command.encode(errors="replace")))


@lru_cache(maxsize=128)
def _shape(command: str) -> str:
    return shapes.shape_of(shapes.pieces_of(command))


def need_id(need: str) -> str:
    return digest(need)[:8]


def by_shape(shape: int) -> str:
    return f"script:{shape:x}"


def _skill_run(clauses: list[Clause]) -> str | None:
    folder = ""
    for clause in clauses:
        folder = f"{clause.arguments[-1].rstrip('/')}/" if clause.program == "cd" and clause.arguments else folder
        given = clause.program in SHELLS or vocabulary.INTERPRETERS.match(clause.program)
        path = (
            next((word for word in clause.arguments if word[:1] != "-" and word != "run"), "") if given else clause.path
        )
        if (given or "/" in path) and (found := _SKILLS_SCRIPT.search(folder + path.removeprefix("./"))):
            return found[1]
    return None


def unwrapped(clause: Clause) -> Clause:
    """Whatever program is told to run `git …` is a wrapper, and says nothing about the work."""
    if len(clause.arguments) > 1 and clause.arguments[0] in ("git", "gh") and not vocabulary.is_glue(clause):
        return replace(
            clause, program=clause.arguments[0], arguments=clause.arguments[1:], subcommands=None, routine=None
        )
    return clause


def is_a_scripted_edit(clause: Clause) -> bool:
    return bool((code := _body(clause)) and _REWRITES.search(code) and _WRITES.search(code))


def is_a_probe(clause: Clause) -> bool:
    """An inline script, a query or a request that only shows something."""
    if code := _body(clause):
        return not _WRITES.search(code)
    if clause.program in _HTTP_CLIENTS or clause.arguments[:1] == ["api"]:
        return (
            vocabulary.method_of(clause) == "GET"
            and {"-o", "-O"}.isdisjoint(clause.arguments)
            and clause.program != "wget"
        )
    return clause.program in vocabulary.QUERY_LANGUAGES - {"sqlite3", "duckdb"} and not clause.writes


def _need(command: str, clauses: list[Clause]) -> Need | None:
    """The most specific kind that applies; a sequence or a program only when nothing else says what it is for."""
    work = [clause for clause in clauses if not (vocabulary.is_routine(clause) or vocabulary.is_chore(clause))]
    if len(clauses) >= 4 and "init" in command and any(vocabulary.name(clause) == "git init" for clause in work):
        return Need("around:git init")
    if any(map(vocabulary.carries_a_message, clauses)):
        return next(_sequences(work), None)  # Whatever else it seems to touch may only be mentioned in the message.
    code = "\n".join(filter(None, map(_body, work)))
    if any(map(vocabulary.edits_files, clauses)) or (code and any(map(is_a_scripted_edit, work))):
        return None  # An edit is new each time.
    kinds = (
        map(Need, _endpoints(work)),
        map(Need, _throwaways(clauses) if "<<" in command else ()),
        _scripts(clauses, work, code),
        _outside(command, clauses),
        _baseline(clauses, work) if "stash" in command else (),
        (Need(f"setting:{each.partition('=')[0]}") for clause in work for each in clause.variables),
        _sequences(work),
        _filtered(clauses, work),
    )
    if found := next((need for kind in kinds for need in kind), None):
        return found
    computes = code or any(clause.program in _ANALYSING or clause.program == "awk" for clause in clauses)
    return Need("") if len(command) >= _SCRIPT_CHARS and (computes or _LOOP.search(command[:500])) else None


def _endpoints(clauses: list[Clause]) -> Iterator[str]:
    for clause in clauses:
        if clause.arguments[:1] == ["api"]:
            path = next(
                (word for word in clause.arguments[1:] if re.fullmatch(r"\S+/\S+|graphql", word) and word[0] != "."), ""
            )
            if path:
                yield f"endpoint:{clause.program} api {_route(re.sub(r'^/?repos/[^/]+/[^/]+/|[?].*', '', path))}"
        elif clause.program in _HTTP_CLIENTS or _body(clause):
            words = "" if _body(clause) else " ".join(clause.arguments)
            for host, path in (_URL.findall(words or _body(clause)) or _URL_WITHOUT_SCHEME.findall(words))[:1]:
                if route := _route(path):  # Without one, it only asks whether a server is up.
                    yield f"endpoint:{re.sub(r':[0-9]+$', '', host.rpartition('@')[2])} {route}"


def _route(path: str) -> str:
    """The last resource and what is asked of it, with ids masked."""
    parts = ["*" if _VARYING.fullmatch(part) else part for part in path.split("/") if part]
    return "/".join(parts[-3:])


def _body(clause: Clause) -> str:
    """The program that an interpreter was given inline."""
    if vocabulary.is_routine(clause) or not vocabulary.INTERPRETERS.match(clause.program):
        return ""
    flags = [index for index, word in enumerate(clause.arguments[:-1]) if word in ("-c", "-e", "-p", "--eval", "-r")]
    return clause.arguments[flags[0] + 1] if flags else clause.heredoc


def _throwaways(clauses: list[Clause]) -> Iterator[str]:
    """A source file written from a heredoc, and run by a later clause."""
    for index, clause in enumerate(clauses):
        path = clause.writes or (clause.arguments[-1] if clause.program == "tee" and clause.arguments else "")
        if clause.heredoc and (suffix := _SUFFIX.search(path)) and not _DATA_FILE.search(path):
            later = [each for each in clauses[index + 1 :] if not vocabulary.is_routine(each)]
            file = path.rpartition("/")[2]
            runs = (each for each in later if not vocabulary.is_check(each))
            if any(file in " ".join([each.program, *each.arguments]) or "run" in each.arguments[:1] for each in runs):
                yield f"throwaway:.{suffix[1]}"


def _scripts(clauses: list[Clause], work: list[Clause], code: str) -> Iterator[Need]:
    if not code and not any(clause.program in _ANALYSING for clause in clauses):
        return
    everything = " ".join([code, *(word for clause in clauses for word in clause.arguments)])
    files = [(name, _SAME_FORMAT.get(suffix, suffix)) for name, suffix in _DATA_FILE.findall(everything)]
    # Files of rows can share a tool. Each document has a shape of its own, so its name says more.
    yield from (Need(f"rows:.{suffix}") for _, suffix in files if suffix in _ROW_FORMATS)
    # A script that also does other work merely looks something up in it, and a dependency's file is another file.
    alone = all(_body(clause) or clause.program in _ANALYSING for clause in work) and not _ELSEWHERE.search(everything)
    yield from (Need(f"document:{re.sub('[0-9]+', '*', name)}.{suffix}", alone) for name, suffix in files)
    modules = {"".join(found).partition(".")[0] for found in _IMPORT.findall(code)} - _PLUMBING_MODULES
    yield from (Need(f"library:{module}") for module in sorted(modules - {""}))


def _outside(command: str, clauses: list[Clause]) -> Iterator[Need]:
    """Browsing counts only where the place must first be found: in a dependency, or in a branch's objects."""
    if not ("-tree" in command or "cat-file" in command or _MAY_BE_A_DEPENDENCY.search(command)):
        return
    for clause in clauses:
        if clause.program == "git" and vocabulary.subcommands(clause) in (["ls-tree"], ["cat-file"]):
            yield Need("outside:git's trees and objects", len(clauses) > 1)
        elif vocabulary.is_browsing(clause) or clause.program == "cd":
            for word in clause.arguments:
                found = _DEPENDENCY.search(word)
                # A pattern such as `*/node_modules/*` keeps a search out of it.
                if found and ("*" not in word[: found.start() + 1] or word.startswith(("/", "~", "$", ".venv"))):
                    yield Need(f"outside:{list(_DEPENDENCIES)[(found.lastindex or 1) - 1]}")


def _baseline(clauses: list[Clause], work: list[Clause]) -> Iterator[Need]:
    stashes = [clause for clause in clauses if clause.program == "git" and "stash" in clause.arguments[:3]]
    if len(stashes) > 1 and "pop" in stashes[-1].arguments and any(map(vocabulary.is_check, work)):
        yield Need("around:git stash")


def _sequences(work: list[Clause]) -> Iterator[Need]:
    work = [clause for clause in work if not (clause.piped or _body(clause))]
    if len(work) < 2:
        return
    names = dict.fromkeys(map(vocabulary.name, work))
    steps = list(dict.fromkeys(vocabulary.name(clause) for clause in work if not vocabulary.is_check(clause)))
    if len(steps) > 1:
        yield Need(f"steps:{steps[0]} … {steps[1]}")
    elif len(names) > 1 and not steps:
        yield Need(f"checks:{re.sub('(?<=.)fmt$', '', work[0].program)}")
    elif len(work) > 2 and len(names) > 2:
        yield Need(f"around:{steps[0]}")


def _filtered(clauses: list[Clause], work: list[Clause]) -> Iterator[Need]:
    """A program that is given a query, or whose log is trimmed. Picking a line with grep takes no tool."""
    for clause, after in zip(clauses, [*clauses[1:], None], strict=False):
        picks_fields = clause.program in ("gh", "glab") and "--json" in clause.arguments
        if clause.piped or not (picks_fields or clause in work) or vocabulary.is_check(clause) or _body(clause):
            continue
        words, reader = clause.arguments, after if after and after.piped else None
        # A list of fields, or a short query, is typed as quickly as a tool is called.
        queried = any(word in _QUERY_OPTIONS and len(text) > _QUERY_CHARS for word, text in pairwise(words))
        queried |= any("jsonpath" in word for word in words) or bool(clause.heredoc)
        queried |= any(word in ("-c", "-e") and " " in text for word, text in pairwise(words))
        queried |= bool(reader and (reader.program in _ANALYSING or _body(reader)))
        trims_a_log = reader and any(re.match(r"(?:--)?logs?\b", word) for word in words[:8])
        telling = bool(queried or trims_a_log)
        runs_a_file = (told := vocabulary.subcommands(clause)) == ["run"] or (
            not told and vocabulary.INTERPRETERS.match(clause.program)
        )
        if (telling or picks_fields or (reader and reader.program in _FILTERS)) and not runs_a_file:
            yield Need(f"program:{vocabulary.name(clause)}", telling)
