"""Loads the files that a translator names: outputs too large for a transcript, and lists of titles."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import PurePath

from forge.daemon.sources.databases import rows_as_json
from forge.daemon.sources.kinds import file_stamp
from forge.events.hosts.base import SideFile
from forge.events.log.cursors import Stamp

# Of a larger file, this much is read from each end. The text is cut to the size limit later, after redacting.
_END_BYTES = 2 * 1024 * 1024
_LISTING_SECONDS = 10


def load(wanted: list[SideFile]) -> None:
    """A file that is missing or empty, or that a link puts somewhere else, leaves the events as they are."""
    for folder, name, use, query in wanted:
        with suppress(OSError, ValueError):
            path = os.path.join(os.path.realpath(folder.parent), folder.name, name)
            inside = os.path.basename(name) == name and os.path.realpath(path) == path
            if inside and (stamp := file_stamp(path)) and stamp[0] and not _may_be_planted(path):
                use(rows_as_json(path, *query) if query else _text(path, stamp))


def _may_be_planted(path: str) -> bool:
    """In a temporary folder, another user could put a file where the host has deleted one."""
    return bool(os.stat(os.path.dirname(path)).st_mode & stat.S_IWOTH) and os.lstat(path).st_uid != os.geteuid()


def text_of(path: PurePath) -> str:
    stamp = file_stamp(str(path))
    with suppress(OSError):
        return _text(str(path), stamp) if stamp else ""
    return ""


def folders_in(tops: tuple[str, ...]) -> Iterator[str]:
    """For a transcript that has only a digest of its folder. The disk is not looked at until that is needed."""
    yield from tops
    yield from _below(tops, time.monotonic() // _LISTING_SECONDS)


@lru_cache(maxsize=1)
def _below(tops: tuple[str, ...], when: float) -> list[str]:
    found = []
    for top in {*tops, *map(os.path.realpath, tops)}:
        for folder, inside, _ in os.walk(top):
            inside[:] = [name for name in inside if name not in (".git", ".venv", "node_modules")]
            found.append(folder)
    return found


@lru_cache(maxsize=1)  # Every transcript of a host asks for the same list of titles.
def _text(path: str, stamp: Stamp) -> str:
    with open(path, "rb") as file:
        if stamp[0] <= 2 * _END_BYTES:
            content = file.read(2 * _END_BYTES)
        else:
            left_out = f"\n[{stamp[0] - 2 * _END_BYTES:,} bytes left out]\n".encode()
            content = file.read(_END_BYTES) + left_out + os.pread(file.fileno(), _END_BYTES, stamp[0] - _END_BYTES)
    return content.decode("utf-8-sig", errors="replace")
