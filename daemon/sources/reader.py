"""Reads what is new in one file, and turns it into batches that are ready for the log. It needs no database."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any, BinaryIO

import msgspec

from forge.config.settings import Settings
from forge.daemon.sources import pieces, side_files
from forge.daemon.sources.discovery import gemini_folder
from forge.events import door
from forge.events.hosts import TRANSLATORS
from forge.events.hosts.base import Place, Translator
from forge.events.jsonline import MAX_VALUES, has_too_many_values, mend, unglued
from forge.events.log.cursors import Cursor, Trouble, stamp_of
from forge.events.model import Batch, Stretch
from forge.events.scrub.secrets import redact
from forge.events.scrub.values import safe_name, scrub

_CHECKED_BYTES = 1024
_UNKNOWN_KINDS = 50


class Task(msgspec.Struct):
    path: bytes
    host: str
    cursor: Cursor
    settings: Settings
    pauses: tuple[Stretch, ...] = ()


class Chunk(msgspec.Struct):
    """What one transaction stores."""

    batches: list[Batch]
    cursor: Cursor | None  # None where reading could not resume from here
    session: str | None  # the file's own; it may also relay subagents
    read_until: int


def read(task: Task) -> Iterator[Chunk]:
    path = os.fsdecode(task.path)
    with open(path, "rb", buffering=128 * 1024) as file:
        stat = os.fstat(file.fileno())
        cursor = task.cursor.copy()
        if not _continues(file, path, cursor, stat):
            # Records that the log already has are recognised by their ids.
            state = cursor.state if pieces.is_document(path) else None
            cursor = Cursor(inode=stat.st_ino, attempt=cursor.attempt, state=state)
        cursor.stamp = None
        resumable = cursor.copy()
        cwd = gemini_folder(path, task.settings.exclude) if task.host == "gemini" and not cursor.offset else None
        translator = TRANSLATORS[task.host](
            Place(PurePath(task.path.decode(errors="replace")), cwd, cursor.attempt, task.pauses), cursor.state
        )
        chunk = None
        for piece in pieces.read(file, path, cursor.offset):
            if chunk:
                yield chunk
            _translate(translator, piece.lines, cursor)
            side_files.load(translator.side_files())
            batches = translator.take()
            for batch in batches:
                door.prepare(batch, task.settings.max_text_chars)
            chunk = Chunk(batches, None, safe_name(translator.state.session) or None, file.tell())
            if piece.end is not None and translator.can_resume():
                cursor.offset, cursor.check = piece.end, _check(file, piece.end)
                cursor.state = _saved_state(translator, task.settings.max_text_chars)
                chunk.cursor = resumable = cursor.copy()
        assert chunk
        chunk.cursor = msgspec.structs.replace(resumable, stamp=stamp_of(stat))
        if not resumable.offset:
            chunk.cursor.trouble = cursor.trouble
        chunk.cursor.trouble.unfinished = piece.end is None or piece.end < stat.st_size
        yield chunk


def _continues(file: BinaryIO, path: str, cursor: Cursor, stat: os.stat_result) -> bool:
    """Whether this is still the file that the cursor was in."""
    same = cursor.inode == stat.st_ino and 0 < cursor.offset <= stat.st_size and not pieces.is_document(path)
    return same and cursor.check == _check(file, cursor.offset)


def _check(file: BinaryIO, offset: int) -> str:
    size = min(offset, _CHECKED_BYTES)
    ends = os.pread(file.fileno(), size, 0) + os.pread(file.fileno(), size, offset - size)
    return hashlib.blake2b(ends, digest_size=8).hexdigest()


def _translate(translator: Translator[Any], lines: list[bytes | str], cursor: Cursor) -> None:
    trouble = cursor.trouble
    for number, line in enumerate(lines, cursor.lines + 1):
        if isinstance(line, str):
            _note_bad(trouble, number, line)
            continue
        if has_too_many_values(line):
            _note_bad(trouble, number, f"the line has more than {MAX_VALUES:,} values")
            continue
        if fault := _feed(translator, line):
            records = unglued(mend(line)) if isinstance(fault, msgspec.DecodeError | UnicodeError) else None
            for each in [fault] if records is None else [_feed(translator, record) for record in records]:
                if isinstance(each, msgspec.DecodeError | RecursionError):
                    _note_bad(trouble, number, str(each))
                elif each:  # A field held something that its host has not been seen to write.
                    _note_bad(trouble, number, f"unexpected content ({type(each).__name__})")
    cursor.lines += len(lines)
    for kind, count in translator.unknown.items():
        name = safe_name(kind)[:80]
        name = name if name in trouble.unknown or len(trouble.unknown) < _UNKNOWN_KINDS else "(others)"
        trouble.unknown[name] = trouble.unknown.get(name, 0) + count
    translator.unknown.clear()


def _feed(translator: Translator[Any], record: bytes) -> Exception | None:
    try:
        translator.feed(record)
    except Exception as error:
        return error
    return None


def _note_bad(trouble: Trouble, number: int, reason: str) -> None:
    trouble.bad_lines += 1
    trouble.first_bad = trouble.first_bad or f"line {number}: {redact(reason)[:200]}"


def _saved_state(translator: Translator[Any], max_chars: int) -> bytes:
    """The state may hold text that waits for a later line, and it is written to disk too."""
    state = msgspec.msgpack.decode(msgspec.msgpack.encode(translator.state))
    scrub(state, max_chars)
    return msgspec.msgpack.encode(state)
