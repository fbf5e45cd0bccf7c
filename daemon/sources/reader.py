"""Reads what is new in transcripts, and turns it into batches that are ready for the log. It needs no log."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import PurePath
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from forge.config.settings import Settings
from forge.daemon.sources import side_files
from forge.daemon.sources.discovery import kind_of
from forge.daemon.sources.kinds import Source
from forge.events import intake
from forge.events.hosts import TRANSLATORS
from forge.events.hosts.base import Place, State, Translator
from forge.events.jsonline import MAX_VALUES, has_too_many_values, mend, unglued
from forge.events.log.cursors import Bookmark, Cursor, Stamp, Trouble
from forge.events.model import Batch, Stretch
from forge.events.scrub.secrets import redact
from forge.events.scrub.values import safe_name, scrub

_UNKNOWN_KINDS = 50


class Task(msgspec.Struct):
    path: bytes
    host: str
    cursor: Cursor
    stamp: Stamp  # from before the read
    settings: Settings
    pauses: tuple[Stretch, ...] = ()


class Chunk(msgspec.Struct):
    """What one transaction stores."""

    path: bytes
    batches: list[Batch]
    cursor: Cursor | None  # None where reading could not resume from here
    session: str | None  # the file's own; it may also relay subagents
    bytes_read: int
    times: set[int]  # of the records, also of those that gave no event


def read(tasks: list[Task]) -> Iterator[Chunk]:
    return chain.from_iterable(map(_read, tasks))


def _read(task: Task) -> Iterator[Chunk]:
    path, cursor, translates = os.fsdecode(task.path), task.cursor.copy(), TRANSLATORS[task.host]
    kind, earlier = kind_of(Source(path, task.host)), _restored(translates.state_type, cursor.state)
    # A state that this translator cannot load is made again. Records that the log has are recognised by their ids.
    portions = kind.read(path, Bookmark() if cursor.state and not earlier else cursor)
    first = next(portions)
    if first.from_start:
        cursor.rewritten |= bool(cursor.offset) and not (kind.repeats_all or first.is_copy)
        cursor.state = cursor.state if earlier and kind.repeats_all else None
        cursor = replace(cursor, **asdict(Bookmark()), lines=0, trouble=Trouble())
    cursor.stamp = None
    resumable = cursor.copy()
    excluded = side_files.folders_in(task.settings.exclude)
    cwd = None if cursor.offset else translates.folder_of(PurePath(path), side_files.text_of, excluded)
    place = Place(PurePath(task.path.decode(errors="replace")), cwd, cursor.attempt, task.pauses)
    translator = translates(place, cursor.state)
    if earlier and not cursor.state:
        translator.start_over(earlier)
        resumable.state = task.cursor.state  # until the new content can be resumed in
    chunk = None
    for portion in chain([first], portions):
        if chunk:
            yield chunk
        times = _translate(translator, portion.records, cursor)
        side_files.load(translator.side_files())
        batches = translator.take()
        for batch in batches:
            intake.prepare(batch, task.settings.max_text_chars, cursor.projects)
        chunk = Chunk(task.path, batches, None, safe_name(translator.state.session) or None, portion.bytes_read, times)
        if portion.bookmark and translator.can_resume():
            state = _saved_state(translator, task.settings.max_text_chars)
            cursor = replace(cursor, **asdict(portion.bookmark), state=state)
            chunk.cursor = resumable = cursor.copy()
    assert chunk
    chunk.cursor = replace(resumable, stamp=task.stamp)
    if not resumable.offset:
        chunk.cursor.trouble = cursor.trouble
    chunk.cursor.trouble.unfinished = portion.unfinished
    yield chunk


def _restored(shape: type[State], saved: bytes | None) -> State | None:
    with suppress(msgspec.DecodeError):
        return msgspec.msgpack.decode(saved, type=shape) if saved else None
    return None


def _translate(translator: Translator[Any], lines: list[bytes | str], cursor: Cursor) -> set[int]:
    times = set()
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
        times.add(translator.state.time)
    cursor.lines += len(lines)
    for kind, count in translator.unknown.items():
        name = safe_name(kind)[:80]
        name = name if name in trouble.unknown or len(trouble.unknown) < _UNKNOWN_KINDS else "(others)"
        trouble.unknown[name] = trouble.unknown.get(name, 0) + count
    translator.unknown.clear()
    return times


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
