"""Splits a file, plain or zstd, into runs of whole lines of bounded size."""

import mmap
import os
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import msgspec

from forge.events import zstd
from forge.events.jsonline import LineSplitter, has_too_many_values, mend, unglued

MAX_LINE_BYTES = 256 * 1024 * 1024
PIECE_BYTES = 1024 * 1024
_TOO_LONG = f"the line is longer than {MAX_LINE_BYTES >> 20} MiB"
_FRAME_MAGIC = b"\x28\xb5\x2f\xfd"


class Piece(NamedTuple):
    lines: list[bytes | str]  # a str says why a line could not be read
    end: int | None  # the offset to resume from; None inside a large zstd frame


def is_document(path: str) -> bool:
    """Older versions of Gemini CLI rewrite one JSON document instead of appending lines."""
    return path.endswith(".json") and os.path.basename(path).startswith("session-")


def read(file: BinaryIO, path: str, offset: int) -> Iterator[Piece]:
    file.seek(0)
    compressed = file.read(4) == _FRAME_MAGIC or path.endswith((".zst", ".zstd"))
    file.seek(offset)
    if compressed:
        return _frames(file, offset)
    return _document(file) if is_document(path) else _plain(file, offset)


def _plain(file: BinaryIO, offset: int) -> Iterator[Piece]:
    lines: list[bytes | str] = []
    start = offset
    while line := file.readline(MAX_LINE_BYTES + 1):
        size = len(line)
        if line.endswith(b"\n"):
            lines.append(line)
        elif size > MAX_LINE_BYTES:
            while (line := file.readline(PIECE_BYTES)) and not line.endswith(b"\n"):
                pass
            size = file.tell() - offset
            lines.append(_TOO_LONG)
        elif _is_whole(line):
            lines.append(line)
        else:
            break
        offset += size
        if offset - start >= PIECE_BYTES:
            yield Piece(lines, offset)
            lines, start = [], offset
    yield Piece(lines, offset)


def _document(file: BinaryIO) -> Iterator[Piece]:
    file.seek(0)
    content = file.read(MAX_LINE_BYTES + 1)
    if len(content) > MAX_LINE_BYTES:
        yield Piece([_TOO_LONG], os.fstat(file.fileno()).st_size)
    else:
        yield Piece([content], len(content)) if _is_whole(content) else Piece([], 0)


def _is_whole(line: bytes) -> bool:
    """Whether a last line without a newline is a finished record rather than one that is half written."""
    try:
        return line.rstrip().endswith(b"}") and bool(msgspec.json.decode(mend(line), type=msgspec.Raw))
    except (ValueError, msgspec.DecodeError, RecursionError):
        records = [] if has_too_many_values(line) else unglued(line)
        return len(records) > 1 and all(map(_is_whole, records))


def _frames(file: BinaryIO, offset: int) -> Iterator[Piece]:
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
                    yield Piece(ready, resumable if resumable == offset else None)
                    return
                text = frame.decompress(compressed, PIECE_BYTES)
                held += [_TOO_LONG if line is None else line for line in splitter.feed(text)]
                held_bytes += len(text)
                if held_bytes > 2 * PIECE_BYTES:
                    yield Piece(ready + held, None)
                    ready, held, ready_bytes, held_bytes, resumable = [], [], 0, 0, -1
            offset = file.tell() - len(frame.unused_data)
        except zstd.ZstdError:
            splitter, held = LineSplitter(MAX_LINE_BYTES), ["a zstd frame is damaged"]
            offset = _next_frame(file, offset + 1)
        ready += held
        ready_bytes += held_bytes
        if not splitter.pending:
            resumable = offset
            if ready_bytes >= PIECE_BYTES:
                yield Piece(ready, resumable)
                ready, ready_bytes = [], 0


def _next_frame(file: BinaryIO, offset: int) -> int:
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        found = content.find(_FRAME_MAGIC, offset)
        return found if found >= 0 else len(content)
