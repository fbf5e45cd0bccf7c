"""The paths that the words of a command may mean. Most words cannot lead to an excluded folder, and cost no look."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from pathlib import PurePath

from forge.config.exclusion import folded

_LONGEST_PATH = 4096
_HOME = re.compile(r"^(~|\$HOME|\$\{HOME\})(?=/|$)")
_SHELL_WORD = re.compile(r"""(?:[^\s'"\\;|&<>()`=]|\\.|'[^'\n]*'|"[^"\n]*")++""")
_QUOTING = re.compile(r"""['"]|\\(.)""")
_INNER_WORD = re.compile(r"""'([^'"\n]+)'|"([^'"\n]+)"|((?:\$\{HOME\})?[^\s'"\\;|&<>()`=:,@*?\[\]{}]+)""")
_WILDCARD = re.compile(r"[*?\[]")
_ROOTED = ("/", "~", "$HOME", "${HOME}", "./", "../")


class Mentions:
    """Remembers what folders hold, so it must not live long."""

    def __init__(self, entries: tuple[str, ...]) -> None:
        self._entries, self._names = entries, {folded(os.path.basename(entry)) for entry in entries}
        self._children = cache(_children)

    def has_a_name(self, text: str) -> bool:
        return any(map(folded(text).__contains__, self._names))

    def in_command(self, command: str, folders: Iterable[str | None], whole: Iterable[str] = ()) -> Iterator[str]:
        """Also those inside a script. `whole` are further words, and relative ones are tried in each folder."""
        outer = set(_SHELL_WORD.findall(command))
        words = {*map("".join, _INNER_WORD.findall(command)), *whole}
        words.update(word if word.isalnum() else _QUOTING.sub(r"\1", word) for word in outer)
        named = set(filter(self.has_a_name, words)) if self.has_a_name(command.replace("\\", "")) else set()
        patterns = [word for word in filter(_WILDCARD.search, words) if word in outer or "/" in word]
        for folder in folders:
            children = self._children(folder)
            # A word without an entry's name can lead there only through a link or a worktree, which the disk has.
            near = (word for word in words if word.startswith(_ROOTED) or word.partition("/")[0] in children)
            for word in named.union(near):
                if (path := resolved(word, folder)) and (word in named or os.path.exists(path)):
                    yield path
            for pattern in filter(None, (resolved(word, folder) for word in patterns)):
                yield from (entry for entry in self._entries if _may_expand_into(pattern, entry))

    def in_output(self, printed: str, cwd: str | None) -> Iterator[str]:
        """A relative path that is not in the session's folder may come from a search that ran further up."""
        if path := resolved(printed, cwd):
            yield path
        if not (path and os.path.exists(path)):
            above = (os.path.join(folder, printed) for entry in self._entries for folder in PurePath(entry).parents)
            yield from filter(os.path.exists, above)


def resolved(path: object, cwd: str | None) -> str | None:
    if not isinstance(path, str) or not 0 < len(path) <= _LONGEST_PATH:
        return None
    whole = os.path.join(cwd or "", _HOME.sub(lambda _: os.path.expanduser("~"), path))
    return whole if os.path.isabs(whole) else None


def _children(folder: str | None) -> set[str]:
    with suppress(OSError, ValueError):
        return set(os.listdir(folder)) if folder else set()
    return set()


def _may_expand_into(pattern: str, folder: str) -> bool:
    patterns, names = os.path.normpath(pattern).split("/"), folder.split("/")
    return len(patterns) >= len(names) and all(map(fnmatchcase, names, patterns))
