"""A project's instruction files: which ones a host reads, and whether they already say something."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from forge.config.hosts import HOSTS
from forge.config.hosts.facts import Host
from forge.config.paths import checkout_of, expanded

(SHARED,) = Host.project_instructions
_MOST_BYTES, _MOST_HOPS = 1 << 20, 5
FENCED = re.compile(r"^ {0,3}(`{3,}|~{3,}).*?^ {0,3}\1", re.M | re.S)
CODE = re.compile(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)")
KEPT_LINE = re.compile(r"^(?:[-*] )?(?P<text>.*?) ?<!-- forge:(?P<finding>\w+) [0-9a-f]{4} -->.*\n?", re.M)
_IMPORT = re.compile(r"@(?<!\S@)(\S+)")
_STATEMENT_END = re.compile(r"\n(?=\s*(?:[-*+#|>`]|\d+\.|\n))")
_WORD = re.compile(r"[^\W\u3040-\u9fff]+|[\u3040-\u9fff]")
_FILLER = re.compile(
    "an?|the|and|or|but|so|of|to|in|on|at|by|for|from|with|through|as|is|are|be|it|its|this|that|t?here|you|your|we|"
    "not?|never|always|do|don|t|s|use|please|must|should|instead|rather|than|when|if|all|any"
)


def top_of(folder: str) -> Path:
    """The top of the folder's own worktree, or outside a repository the folder itself."""
    return Path(checkout_of(real := os.path.realpath(folder)) or real)


def read(folder: str, host: str | None = None) -> dict[Path, str]:
    """What a session in this folder is given, imports included. Without a known host, the project's files of any."""
    start, top = Path(os.path.realpath(folder)), top_of(folder)
    folders = [start, *start.parents][: len(start.parts) - len(top.parts) + 1]
    hosts = [HOSTS[host]] if host in HOSTS else HOSTS.values()
    files = [path for each in folders for reader in hosts for path in read_by(reader, each)]
    files += [Path(expanded(HOSTS[host].instructions))] if host in HOSTS else []
    return {path: text for file in dict.fromkeys(files) for path, text in with_imports(file).items() if text}


def all_of(host: Host, folder: Path) -> list[Path]:
    return [folder / name for name in host.project_instructions]


def read_by(host: Host, folder: Path) -> list[Path]:
    there = list(filter(os.path.lexists, all_of(host, folder)))
    return there[:1] if host.reads_first_only else there


def with_imports(file: Path) -> dict[Path, str]:
    """By their real paths. A missing file has no text. The hosts that read the shared file follow no imports."""
    found: dict[Path, str] = {}
    paths = [file]
    for _ in range(1 if file.name == SHARED else _MOST_HOPS):
        new = {real: path for path in paths if (real := Path(os.path.realpath(path))) not in found}
        found |= {real: _text(real) for real in new}
        paths = [path.parent / os.path.expanduser(name) for real, path in new.items() for name in _imports(found[real])]
    return found


def _text(path: Path) -> str:
    if not os.path.isfile(path):  # Opening a pipe would wait for ever.
        return ""
    try:
        with path.open("rb") as file:
            return file.read(_MOST_BYTES).decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\0", "")
    except OSError:
        return ""


@lru_cache(16)
def _imports(text: str) -> list[str]:
    return _IMPORT.findall(CODE.sub("", FENCED.sub("", text)))


@lru_cache(16)
def kept_in(text: str) -> dict[str, str]:
    """The lines that `keep` wrote, as they stand now, by their findings' ids."""
    return {line["finding"]: line["text"] for line in KEPT_LINE.finditer(text)}


@lru_cache(256)
def says(text: str, sentence: str) -> bool:
    """Whether one item or paragraph has most of its words, or little but its words, and the code that it opens with."""
    words = set(_stems(sentence))
    spans = CODE.findall(re.split(r": |, and |; ", sentence)[0])
    code = next(filter(None, (set(_stems(span)) for _, span in spans)), set())
    if len(words) < 2:
        return " ".join(sentence.lower().split()) in " ".join(text.lower().split())
    shared = ((len(words & said), len(said)) for said in _statements(text) if code <= said)
    return any(count >= 0.6 * len(words) or count >= max(3, 0.6 * size) for count, size in shared)


@lru_cache(16)
def _statements(text: str) -> list[set[str]]:
    """The lines of a code block stand alone, since an example of a command is not yet a rule."""
    lines = [line for block in FENCED.finditer(text) for line in block[0].splitlines()]
    return [set(_stems(each)) for each in (*_STATEMENT_END.split(FENCED.sub("", text)), *lines)]


def _stems(text: str) -> Iterator[str]:
    words = (word for word in _WORD.findall(text.lower()) if not _FILLER.fullmatch(word))
    return (re.sub(r"(?<=...)(?:ing|ed|es|e|s)$", "", word) for word in words)
