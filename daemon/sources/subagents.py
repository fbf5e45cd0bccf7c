"""Looks at subagents' transcripts before their parents' are stored, since a parent's holds their reports."""

import os
from contextlib import aclosing, suppress
from itertools import islice
from pathlib import PurePath

import anyio
import msgspec

from forge.config.errors import ForgeError
from forge.daemon.sources.discovery import kind_of
from forge.daemon.sources.kinds import Source
from forge.daemon.sources.reader import Task
from forge.daemon.sources.readers import Reader
from forge.daemon.sources.text_files import records_of
from forge.daemon.store.excluding import folder_after, keep_reports_out, touched
from forge.daemon.store.store import Store
from forge.events.hosts import TRANSLATORS
from forge.events.hosts.base import Place
from forge.events.log import cursors
from forge.events.log.blocks import unpack
from forge.events.log.cursors import Stamp
from forge.events.model import Data

_FIRST_RECORDS = 200


async def look_ahead(store: Store, files: dict[Source, Stamp], reader: Reader) -> dict[Source, int]:
    """Notes whose reports must stay out. Returns the round in which each file is to be read.

    Subagents and forks come after the others. Those with such reports come first, since any other may be their fork.
    """
    starts = await anyio.to_thread.run_sync(lambda: {source: _start_of(source) for source in files})
    parents = {start["session"]: start["parent"] for start in starts.values() if "parent" in start}
    told: set[str] = set()
    for source, start in starts.items():
        if "parent" in start and (entries := await _touched_in(store, source, files[source], reader)):
            above = [start["parent"]]
            while (parent := parents.get(above[-1])) and parent not in above:
                above.append(parent)
            await store.writer.write(lambda recorder: keep_reports_out(recorder.db, above, entries))  # noqa: B023
            told.update(above)
    return {
        source: 2 * bool(start.keys() & {"parent", "forkOf"}) + (start["session"] not in told)
        for source, start in starts.items()
    }


def _start_of(source: Source) -> Data:
    translator = TRANSLATORS[source.host](Place(PurePath(source.path), None, 0, ()))
    with suppress(OSError):
        for record in islice(records_of(kind_of(source), source.path), _FIRST_RECORDS):
            with suppress(Exception):  # The reading proper counts a bad line.
                translator.feed(record)
            if translator.state.session:
                break
    own = (each for batch in translator.take() if batch.session == translator.state.session for each in batch.events)
    facts = {key: value for event in own if event.type == "session/start" for key, value in event.data.items()}
    return facts | {"session": translator.state.session}


async def _touched_in(store: Store, source: Source, stamp: Stamp, reader: Reader) -> set[str]:
    """The exclusions that the part of a transcript which is not yet stored comes under."""
    settings, found = store.settings.current(), set[str]()
    (cursor,) = await store.read(lambda db: cursors.load(db, [source.path]))
    cwd = msgspec.msgpack.decode(cursor.state).get("folder") if cursor.state else None
    with suppress(OSError, ForgeError):
        async with aclosing(reader([Task(os.fsencode(source.path), source.host, cursor, stamp, settings)])) as chunks:
            async for chunk in chunks:
                events = [event for batch in chunk.batches for event in batch.events or unpack(batch.packed or b"")]
                found |= await anyio.to_thread.run_sync(touched, settings.exclude, events, cwd)
                cwd = folder_after(events, cwd)
    return found
