"""The daemon's own two connections to the index file, which deal with a small backlog."""

from functools import partial

import anyio

from forge.daemon.store.connection import Connection
from forge.events.log.database import open_for_reading, open_index
from forge.projections.engine import indexer
from forge.projections.indexes import INDEXES


class IndexFile:
    def __init__(self, path: str, log: str) -> None:
        self.writing = Connection(partial(open_index, path, log))
        self.reading = Connection(partial(open_for_reading, log, path))

    async def update(self, sessions: list[int]) -> None:
        """A hook may be waiting, so the usual single portion takes one hop to each thread."""
        portions = indexer.portions(self.reading.raw, INDEXES, sessions)
        try:
            while not (portion := await self.reading.run(lambda _: next(portions))).is_last:
                await self.writing.run(portion.store)
        except BaseException:
            with anyio.CancelScope(shield=True):
                await self.reading.run(lambda _: portions.close())
            raise
        await self.writing.run(portion.store)
