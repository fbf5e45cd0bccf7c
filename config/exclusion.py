"""The folders that are not recorded: how an entry is read, what it covers, and those kept outside config.toml."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from forge.config.git import repository_at
from forge.config.paths import Home

_PADDING = re.compile(r"""^[\s\u200b\ufeff"'“”‘’]+|[\s\u200b\ufeff"'“”‘’,;]+$""")
_SEPARATOR = re.compile(r"[,;\n]\s*(?=[/~$])")
_UNNAMED = "/unnamed-folder/"


def tidied(entry: str) -> list[str]:
    """The folders that were meant. Padding, quotes, escapes and commas count only in a folder that has them."""
    if os.path.isdir(literal := os.path.expanduser(entry)):
        return [literal]
    if len(parts := _SEPARATOR.split(entry)) > 1:
        return [folder for part in parts for folder in tidied(part)]
    folder = os.path.expanduser(os.path.expandvars(_PADDING.sub("", entry).replace("\\ ", " ")))
    return [folder] if folder else []


def folded(path: str) -> str:
    """As a file system that ignores case compares names."""
    return unicodedata.normalize("NFD", path).casefold()


def enclosing(path: str) -> set[str]:
    """The path and all above it: as written, through links, and where a worktree's main checkout has the same."""
    written = Path(os.path.abspath(path.replace("\0", "")))
    real = Path(os.path.realpath(written))
    same = [written, real]
    for top in (real, *real.parents):
        if os.path.isfile(f"{top}/.git") and (git := repository_at(top)):
            same.append((git.parent if git.name == ".git" else git) / real.relative_to(top))
    return {str(folder) for each in same for folder in (each, *each.parents)}


def covers(entries: Iterable[str], folders: set[str]) -> bool:
    """Another case or composition of a name matches, unless the disk shows that these are two folders."""
    names = {folded(entry) for entry in entries}
    if any(name.startswith(_UNNAMED) for name in names) and not names.isdisjoint(map(unnamed, folders)):
        return True
    return any(
        folded(entry) == folded(folder) and not _are_two(entry, folder)
        for folder in folders
        if folded(folder) in names
        for entry in entries
    )


def unnamed(folder: str) -> str:
    """An entry that covers the same as this one, by a digest of its path."""
    if folder.startswith(_UNNAMED):
        return folder
    return _UNNAMED + hashlib.sha256(folded(folder).encode(errors="surrogatepass")).hexdigest()[:16]


def trail_to(folder: str) -> list[str]:
    """Each folder on the way down from the root, unnamed."""
    return [unnamed(str(each)) for each in (*reversed(Path(folder).parents), folder)][1:]


def at_end_of(trail: list[str]) -> list[str]:
    """The entries for a trail: by name where this disk has the folder, and otherwise unnamed."""
    found = ["/"]
    for step in trail:
        above, found = found, []
        for folder in above:
            with suppress(OSError):
                found += [str(each) for each in Path(folder).iterdir() if unnamed(str(each)) == step]
    return found or trail[-1:]


def _are_two(one: str, other: str) -> bool:
    try:
        return not os.path.samefile(one, other)
    except OSError:
        return False


class Kept:
    """Paths that outlast the process that was told them. Each is a file of its own, so writers need no lock."""

    def __init__(self, settings: str, kind: str) -> None:
        home = Home()
        root = home.root if home.settings == settings else os.path.dirname(settings)
        self._folder, self._suffix = os.path.join(root, "excluded"), f".{kind}"

    def names(self) -> list[str]:
        try:
            return sorted(name for name in os.listdir(self._folder) if name.endswith(self._suffix))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def paths(self) -> list[str]:
        found = []
        for name in self.names():
            with suppress(FileNotFoundError):
                found.append(os.fsdecode(Path(self._folder, name).read_bytes()))
        return sorted(filter(None, found))

    def add(self, path: str) -> None:
        if os.path.exists(file := self._file(path)):
            return
        for folder in (os.path.dirname(self._folder), self._folder):
            os.makedirs(folder, mode=0o700, exist_ok=True)
        with open(os.open(partial := f"{file}.{os.getpid()}", os.O_WRONLY | os.O_CREAT, 0o600), "wb") as written:
            written.write(os.fsencode(path))
            written.flush()
            os.fsync(written.fileno())
        os.replace(partial, file)

    def remove(self, path: str) -> None:
        Path(self._file(path)).unlink(missing_ok=True)

    def _file(self, path: str) -> str:
        return os.path.join(self._folder, hashlib.sha256(os.fsencode(path)).hexdigest()[:16] + self._suffix)
