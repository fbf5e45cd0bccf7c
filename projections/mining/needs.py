"""What a command is for, judged by what it touches. Agents repeat a purpose, not a text.

A need is a key such as `endpoint:pulls/*/comments`. A command may have several; the query gives it to one.
"""

import re
from collections.abc import Iterator
from itertools import combinations

from forge.events.model import digest
from forge.projections.calls import vocabulary
from forge.projections.calls.shell import Clause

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
_HOME = re.compile(r"(?:~|\$HOME|\$\{HOME\}|/root|/(?:Users|home)/[^/]+)(?=/)")
_DEPENDENCIES = re.compile(r"(?:^|/)(node_modules|site-packages|\.terraform)/")
_SCRATCH = ("/tmp", "/private", "/var/folders", "/dev")
_SUFFIX = re.compile(r"\.(\w+)$")
# awk mostly picks a column while browsing, whereas `uniq` ends a tally.
_ANALYSING = vocabulary.QUERY_LANGUAGES - {"awk"} | {"uniq"}
_FILTERS = vocabulary.QUERY_LANGUAGES | {"grep", "rg", "sed", "cut", "sort", "head", "tail"}


def needs_of(clauses: list[Clause], cwd: str) -> list[str]:
    """The most specific kind that applies; a sequence or a program only when nothing else says what it is for."""
    work = [clause for clause in clauses if not (vocabulary.is_routine(clause) or vocabulary.is_chore(clause))]
    settings = [f"setting:{each.partition('=')[0]}" for clause in work for each in clause.variables]
    shapes = list(_sequences(clauses, work)) if work else []
    if any(map(vocabulary.carries_a_message, clauses)):
        return shapes  # Whatever else it seems to touch may only be mentioned in the message.
    browses = all(vocabulary.is_browsing(clause) and not clause.heredoc for clause in clauses)  # as most commands do
    touched = [] if browses else [*_endpoints(clauses)] or [*_throwaways(clauses)] or [*_scripts(clauses)]
    touched += _outside(clauses, cwd)
    return list(dict.fromkeys(touched or [*settings, *shapes, *(_filtered(clauses, work) if work else ())]))


def _endpoints(clauses: list[Clause]) -> Iterator[str]:
    for clause in clauses:
        if clause.arguments[:1] == ["api"]:
            path = next(
                (word for word in clause.arguments[1:] if re.fullmatch(r"\S+/\S+|graphql", word) and word[0] != "."), ""
            )
            if path:
                yield f"endpoint:{clause.program} api {_route(path.partition('?')[0])}"
        elif clause.program in _HTTP_CLIENTS or _body(clause):
            words = "" if _body(clause) else " ".join(clause.arguments)
            for host, path in (_URL.findall(words or _body(clause)) or _URL_WITHOUT_SCHEME.findall(words))[:1]:
                yield f"endpoint:{re.sub(r':[0-9]+$', '', host.rpartition('@')[2])} {_route(path)}".rstrip()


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
            if any(file in " ".join([each.program, *each.arguments]) or "run" in each.arguments[:1] for each in later):
                yield f"throwaway:.{suffix[1]}"


def _scripts(clauses: list[Clause]) -> Iterator[str]:
    bodies = [body for clause in clauses if (body := _body(clause))]
    if not bodies and not any(clause.program in _ANALYSING for clause in clauses):
        return
    code = "\n".join(bodies)
    if _REWRITES.search(code) and _WRITES.search(code):
        yield "edit:"
        return
    everything = " ".join([code, *(word for clause in clauses for word in clause.arguments)])
    if formats := _DATA_FILE.findall(everything):
        for file, suffix in formats:
            suffix = _SAME_FORMAT.get(suffix, suffix)
            # Files of rows can share a tool. Each document has a shape of its own, so its name says more.
            yield f"rows:.{suffix}" if suffix in _ROW_FORMATS else f"document:{re.sub('[0-9]+', '*', file)}.{suffix}"
            yield from [f"documents:.{suffix}"] * (suffix not in _ROW_FORMATS)
        return
    modules = {"".join(found).partition(".")[0] for found in _IMPORT.findall(code)} - _PLUMBING_MODULES
    yield from (f"library:{module}" for module in sorted(modules - {""}))


def _outside(clauses: list[Clause], cwd: str) -> Iterator[str]:
    """Ordinary browsing counts only where it keeps going to one place that is not the working tree."""
    for clause in clauses:
        if clause.program == "git" and vocabulary.subcommands(clause) in (["ls-tree"], ["cat-file"]):
            yield "outside:git's trees and objects"
        elif vocabulary.is_browsing(clause) or clause.program == "cd":
            for word in clause.arguments:
                if "/" not in word:
                    continue
                if found := _DEPENDENCIES.search(word):
                    if "*" not in word[: found.end()] or word.startswith(("/", "~", ".venv")):
                        yield f"outside:{found[1]}"
                elif (
                    word.startswith(("/", "~", "$HOME", "${HOME}"))
                    and not word.startswith(_SCRATCH)
                    and " " not in word
                ):
                    parts = _HOME.sub("~", word, 1).split("/")
                    if len(parts) > 2 and parts[1] and parts[:2] != _HOME.sub("~", cwd + "/", 1).split("/")[:2]:
                        yield "outside:" + "/".join(parts[:3])


def _sequences(clauses: list[Clause], work: list[Clause]) -> Iterator[str]:
    work = [clause for clause in work if not (clause.piped or _body(clause))]
    names = list(dict.fromkeys(map(vocabulary.name, work)))[:5]
    if work and all(map(vocabulary.is_check, work)):
        if len(names) > 1:
            yield f"checks:{work[0].program}"
        return
    checks = {vocabulary.name(clause) for clause in work if vocabulary.is_check(clause)}
    yield from (f"steps:{one} … {two}" for one, two in combinations([name for name in names if name not in checks], 2))
    # One unusual clause among several everyday ones also has a shape.
    if len(clauses) >= 4:
        yield from (f"around:{name}" for name in names if name not in checks)


def _filtered(clauses: list[Clause], work: list[Clause]) -> Iterator[str]:
    """A program whose output is sifted, or that is given a query. Cutting a build's output short is not sifting."""
    for clause, after in zip(clauses, [*clauses[1:], None], strict=False):
        if clause.piped or clause not in work:
            continue
        sifted = after is not None and after.piped and (after.program in _FILTERS or bool(_body(after)))
        if sifted and after and after.program in ("head", "tail"):
            sifted = not vocabulary.changes_state(clause)
        queried = (
            any(word in ("--jq", "--query", "-c") or "jsonpath" in word for word in clause.arguments) or clause.heredoc
        )
        if (sifted or queried) and not (vocabulary.is_check(clause) or _body(clause)):
            yield f"program:{vocabulary.name(clause)}"


_TITLES = {
    "endpoint": "Call {}",
    "throwaway": "Write and run a throwaway {} program",
    "edit": "Edit files through a script",
    "rows": "Query {} files",
    "document": "Query {}",
    "documents": "Query {} files",
    "library": "Script with {}",
    "outside": "Look through {}",
    "setting": "Set {} for a command",
    "checks": "Run several checks with {}",
    "steps": "Run {}",
    "around": "Several steps around {}",
    "program": "Run {}",
}


# Needs that say little about a call's purpose count for less, and so lose their calls to more telling ones.
_VAGUE = {"checks": 0.3, "documents": 0.3, "edit": 0.5, "around": 0.8}


def need_id(need: str) -> str:
    return digest(need)[:8]


def weight(need: str) -> float:
    return _VAGUE.get(need.partition(":")[0], 1)


def title(need: str) -> str:
    kind, _, subject = need.partition(":")
    return _TITLES[kind].format(subject)
