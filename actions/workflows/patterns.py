"""Which files of a workspace a pattern means."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

_REGEX = re.compile(r"[\^$+|\\(]|\.[*?]|\{\d")
_WILDCARD = re.compile(r"[*?\[]")


def matches(workspace: str, patterns: str | Iterable[str]) -> list[str]:
    """Relative paths, of folders too. The first that finds any counts: a path, a glob, a name at any depth."""
    listed = [patterns] if isinstance(patterns, str) else patterns
    return sorted({os.path.normpath(path) for pattern in listed for path in _matches(workspace, pattern)})


def files(workspace: str, patterns: str | Iterable[str]) -> list[str]:
    return [path for path in matches(workspace, patterns) if os.path.isfile(os.path.join(workspace, path))]


def _matches(workspace: str, pattern: str) -> list[str]:
    if pattern and os.path.exists(os.path.join(workspace, pattern)):
        return [pattern]
    if (found := glob.glob(pattern, root_dir=workspace, recursive=True)) or "/" in pattern:
        return found
    # A plain name is no regular expression: `joke.md` must not be met by `old/joke.md.bak`.
    if not (_WILDCARD.search(pattern) or _REGEX.search(pattern)):
        return []
    named = [(path, os.path.basename(path)) for path in below(workspace)]
    found = [path for path, name in named if fnmatchcase(name, pattern)]
    if found or not _REGEX.search(pattern):
        return found
    try:
        regex = re.compile(pattern)
    except (re.error, OverflowError, RecursionError):
        return []
    return [path for path, name in named if regex.search(name)]


def below(folder: str) -> Iterator[str]:
    """The files under a folder, relative to it, without those in hidden folders and caches."""
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and name not in ("node_modules", "__pycache__")]
        yield from (os.path.join(parent[len(folder) :].lstrip("/"), name) for name in names)
