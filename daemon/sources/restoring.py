"""Takes in what an export carries besides its events."""

import codecs
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from functools import partial

import anyio
import msgspec

from forge.config.errors import ForgeError
from forge.daemon.sources.discovery import unreadable
from forge.daemon.sources.text_files import JsonLines, records_of
from forge.daemon.store import home_projects
from forge.daemon.store.recorder import Recorder
from forge.daemon.store.store import Store
from forge.events.log import carried, streams
from forge.events.log.carried import Carried
from forge.events.log.database import get_meta, set_meta
from forge.events.log.read import head


class _Line(msgspec.Struct):
    position: int
    origin: str
    seq: int
    team: str | None = None
    carried: str | None = None


@asynccontextmanager
async def around_import(store: Store, exports: list[str], asked: bool) -> AsyncIterator[None]:
    """An export is restored if the log is empty or that was `asked`. Any other is taken as another machine's."""
    restores = bool(exports) and (asked or await store.read(lambda db: not head(db) or get_meta(db, "restoring")))
    found = [await anyio.to_thread.run_sync(_with_its_origin, path) for path in exports] if restores else []
    if found:
        await store.writer.write(partial(_begin, found))
    yield
    if exports:
        await store.writer.write(partial(_finish, found, store))


def _begin(found: list[Carried], recorder: Recorder) -> None:
    set_meta(recorder.db, "restoring", "1")  # so that an interrupted restore goes on as one
    streams.adopt_origins(recorder.db, [origin for each in found for origin in each.origins])


def _finish(found: list[Carried], store: Store, recorder: Recorder) -> None:
    for each in found:
        carried.restore_tables(each, recorder.db)
        carried.restore_exclude(each, store.settings)
    recorder.db.execute("DELETE FROM meta WHERE key = 'restoring'")
    home_projects.separate(recorder)


def carried_by(path: str) -> Carried:
    first = next(_lines(path), None)
    try:
        return carried.unpack(first.carried) if first and first.carried else Carried()
    except ValueError as error:
        message = f"the export {path} is damaged: `{carried.KEY}` in its first line cannot be read ({error})"
        raise ForgeError("unreadable", message, "Import a whole copy, or remove that key to get the events.") from None


def _with_its_origin(path: str) -> Carried:
    """The origin that wrote an export is the one whose sequence numbers are its positions."""
    try:
        found = carried_by(path)
        found.origins += {line.origin for line in _lines(path) if line.position == line.seq and not line.team}
    except OSError as error:
        raise unreadable(path, error) from None
    return found


def _lines(path: str) -> Iterator[_Line]:
    """Bad lines are left for the import to report."""
    for line in records_of(JsonLines(), path):
        with suppress(ValueError, msgspec.DecodeError, RecursionError):
            yield msgspec.json.decode(line.removeprefix(codecs.BOM_UTF8), type=_Line)
