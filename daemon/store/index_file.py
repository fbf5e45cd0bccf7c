"""The two connections that update the index file. Run as a program, it does so for a large backlog."""

import asyncio
import gc
import os
import sys
import threading
from functools import partial
from queue import SimpleQueue

import anyio

from forge.daemon.store.connection import Connection
from forge.events.log.database import open_for_reading, open_index
from forge.projections import catalog
from forge.projections.engine import indexer


class IndexFile:
    def __init__(self, path: str, log: str) -> None:
        self.writing = Connection(partial(open_index, path, log))
        self.reading = Connection(partial(open_for_reading, log, path))

    async def update(self, sessions: list[int]) -> None:
        """Deriving is Python's work and storing is SQLite's, so the two overlap."""
        portions = await self.reading.run(indexer.portions, catalog.INDEXES, sessions)
        try:
            portion = await self.reading.run(lambda _: next(portions, None))
            while portion:
                portion, _ = await asyncio.gather(
                    self.reading.run(lambda _: next(portions, None)), self.writing.run(portion.store)
                )
        finally:
            with anyio.CancelScope(shield=True):
                await self.reading.run(lambda _: portions.close())


def _listen(lines: SimpleQueue[bytes]) -> None:
    for line in sys.stdin.buffer:
        lines.put(line)
    os._exit(0)  # At once: the next daemon may already be making the file anew.


async def _serve(file: IndexFile) -> None:
    """Each line of session keys is answered with an empty line. Any failure ends the process."""
    lines: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(lines,)).start()
    try:
        async with file.writing, file.reading:
            while True:
                await file.update(list(map(int, lines.get().split())))
                print(flush=True)
    finally:
        os._exit(1)


if __name__ == "__main__":
    gc.set_threshold(100_000)
    asyncio.run(_serve(IndexFile(*sys.argv[1:])))
