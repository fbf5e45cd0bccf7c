"""A subscriber reads the log at its own pace. Nothing is queued for it, so a slow one costs nobody anything."""

from collections.abc import Awaitable, Callable
from functools import partial
from sqlite3 import Connection

from forge.daemon.store.store import Store
from forge.events import protocol
from forge.events.log import read
from forge.events.model import Name, Position
from forge.events.protocol import Params

_PAGE_EVENTS = 2000


class SubscribeParams(Params):
    after: Position = 0
    session: Name | None = None
    types: list[str] | None = None


async def follow(store: Store, params: SubscribeParams, send: Callable[[bytes], Awaitable[None]]) -> None:
    position = params.after
    while True:
        # Taken before the read, so that a commit during the read is not missed.
        committed = store.writer.committed
        lines, position, more = await store.read(partial(_next_lines, params, position), scans=True)
        if lines:
            await send(lines)
        if not more:
            await committed.wait()


def _next_lines(params: SubscribeParams, after: int, db: Connection) -> tuple[bytes, int, bool]:
    page = read.page(db, after, params.session, params.types, _PAGE_EVENTS)
    return b"".join(protocol.notification("event", event) for event in page["events"]), page["position"], page["more"]
