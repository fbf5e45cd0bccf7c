"""The one interface to what hosts write: a growing file, a document that is rewritten, or a database."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from stat import S_ISREG
from typing import NamedTuple

from forge.events.log.cursors import Bookmark, Stamp


class Source(NamedTuple):
    path: str  # for one session of a database, `FILE#SESSION`
    host: str


class Portion(NamedTuple):
    """Whole records, of a bounded size together."""

    records: list[bytes | str]  # each is JSON; a str says why one could not be read
    bookmark: Bookmark | None  # where to go on from; None where that cannot be said
    bytes_read: int  # for the progress bar
    from_start: bool = False  # the first of a source that is not what the bookmark was in
    unfinished: bool = False  # the last of a source that ends in the middle of a record
    is_copy: bool = False  # The source is another file, which has all that was read before.


class Kind(ABC):
    """Raises OSError for a source that cannot be read."""

    repeats_all = False  # whether each change gives all the earlier records again

    def stamps(self, path: str) -> dict[str, Stamp]:
        """The transcripts at this path, each with numbers that change when it does."""
        stamp = file_stamp(path)
        return {path: stamp} if stamp else {}

    def backlog(self, stamp: Stamp, bookmark: Bookmark) -> int:
        """About how many bytes are left to read."""
        return stamp[0] - bookmark.offset if bookmark.offset <= stamp[0] else stamp[0]

    @abstractmethod
    def read(self, path: str, after: Bookmark) -> Iterator[Portion]:
        """At least one portion. Only the kind that made a bookmark knows what it means."""


def file_stamp(path: str) -> Stamp | None:
    with suppress(OSError):
        if S_ISREG((stat := os.stat(path)).st_mode):
            return stat.st_size, stat.st_mtime_ns, stat.st_ino
    return None
