"""Transcripts in files: JSON Lines that grow, plain or zstd, and documents that are written again whole."""

import hashlib
import mmap
import os
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import msgspec

from forge.daemon.sources.kinds import Kind, Portion
from forge.events import zstd
from forge.events.jsonline import LineSplitter, has_too_many_values, mend, unglued
from forge.events.log.cursors import Bookmark

MAX_LINE_BYTES = 256 * 1024 * 1024
PORTION_BYTES = 1024 * 1024
_CHECKED_BYTES = 1024
_TOO_LONG = f"the line is longer than {MAX_LINE_BYTES >> 20} MiB"
_FRAME_MAGIC = b"\x28\xb5\x2f\xfd"


class _Lines(NamedTuple):
    lines: list[bytes | str]
    end: int | None  # the offset to resume from; None inside a large zstd frame


class JsonLines(Kind):
    """A bookmark's check is a digest of the first and last bytes read, to notice a file that was replaced."""

    def read(self, path: str, after: Bookmark) -> Iterator[Portion]:
        with open(path, "rb", buffering=128 * 1024) as file:
            stat = os.fstat(file.fileno())
            intact = 0 < after.offset <= stat.st_size and after.check == _check(file, after.offset)
            from_start = not (intact and after.inode == stat.st_ino)
            compressed = file.read(4) == _FRAME_MAGIC or path.endswith((".zst", ".zstd"))
            offset = file.seek(0 if from_start else after.offset)
            for lines, end in (_frames if compressed else _plain)(file, offset):
                bookmark = None if end is None else Bookmark(stat.st_ino, end, _check(file, end))
                size, offset = max(file.tell() - offset, 0), file.tell()
                yield Portion(lines, bookmark, size, from_start, end is None or end < stat.st_size, is_copy=intact)
                from_start = False


class Document(Kind):
    repeats_all = True

    def read(self, path: str, after: Bookmark) -> Iterator[Portion]:
        with open(path, "rb") as file:
            content, stat = file.read(MAX_LINE_BYTES + 1), os.fstat(file.fileno())
        if len(content) > MAX_LINE_BYTES or _is_whole(content):
            record = _TOO_LONG if len(content) > MAX_LINE_BYTES else content
            yield Portion([record], Bookmark(stat.st_ino, stat.st_size), stat.st_size, from_start=True)
        else:
            yield Portion([], Bookmark(), 0, from_start=True, unfinished=bool(content))


def records_of(kind: Kind, path: str) -> Iterator[bytes]:
    """Those that can be read."""
    return (each for portion in kind.read(path, Bookmark()) for each in portion.records if isinstance(each, bytes))


def _check(file: BinaryIO, offset: int) -> str:
    size = min(offset, _CHECKED_BYTES)
    ends = os.pread(file.fileno(), size, 0) + os.pread(file.fileno(), size, offset - size)
    return hashlib.blake2b(ends, digest_size=8).hexdigest()


def _plain(file: BinaryIO, offset: int) -> Iterator[_Lines]:
    lines: list[bytes | str] = []
    start = offset
    while line := file.readline(MAX_LINE_BYTES + 1):
        size = len(line)
        if line.endswith(b"\n"):
            lines.append(line)
        elif size > MAX_LINE_BYTES:
            while (line := file.readline(PORTION_BYTES)) and not line.endswith(b"\n"):
                pass
            size = file.tell() - offset
            lines.append(_TOO_LONG)
        elif _is_whole(line):
            lines.append(line)
        else:
            break
        offset += size
        if offset - start >= PORTION_BYTES:
            yield _Lines(lines, offset)
            lines, start = [], offset
    yield _Lines(lines, offset)


def _is_whole(line: bytes) -> bool:
    """Whether a last line without a newline is a finished record rather than one that is half written."""
    try:
        return line.rstrip().endswith(b"}") and bool(msgspec.json.decode(mend(line), type=msgspec.Raw))
    except (ValueError, msgspec.DecodeError, RecursionError):
        records = [] if has_too_many_values(line) else unglued(line)
        return len(records) > 1 and all(map(_is_whole, records))


def _frames(file: BinaryIO, offset: int) -> Iterator[_Lines]:
    """A frame's lines are held back until it is complete, since a writer may truncate and rewrite a torn one."""
    splitter = LineSplitter(MAX_LINE_BYTES)
    ready: list[bytes | str] = []
    ready_bytes, resumable = 0, offset
    while True:
        file.seek(offset)
        frame, held_bytes = zstd.ZstdDecompressor(), 0
        held: list[bytes | str] = []
        try:
            while not frame.eof:
                compressed = file.read(16384) if frame.needs_input else b""
                if frame.needs_input and not compressed:
                    if _is_whole(rest := splitter.rest()) and file.tell() == offset:
                        ready.append(rest)
                        resumable = offset
                    yield _Lines(ready, resumable if resumable == offset else None)
                    return
                text = frame.decompress(compressed, PORTION_BYTES)
                held += [_TOO_LONG if line is None else line for line in splitter.feed(text)]
                held_bytes += len(text)
                if held_bytes > 2 * PORTION_BYTES:
                    yield _Lines(ready + held, None)
                    ready, held, ready_bytes, held_bytes, resumable = [], [], 0, 0, -1
            offset = file.tell() - len(frame.unused_data)
        except zstd.ZstdError:
            splitter, held = LineSplitter(MAX_LINE_BYTES), ["a zstd frame is damaged"]
            offset = _next_frame(file, offset + 1)
        ready += held
        ready_bytes += held_bytes
        if not splitter.pending:
            resumable = offset
            if ready_bytes >= PORTION_BYTES:
                yield _Lines(ready, resumable)
                ready, ready_bytes = [], 0


def _next_frame(file: BinaryIO, offset: int) -> int:
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        found = content.find(_FRAME_MAGIC, offset)
        return found if found >= 0 else len(content)
