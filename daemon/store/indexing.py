"""Runs the trailing indexes on threads and a file of their own, so that they never hold up an append."""

import asyncio
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import anyio

from forge.config.errors import ForgeError
from forge.config.paths import Home
from forge.daemon.store.connection import Connection
from forge.daemon.store.writer import Writer, internal_error
from forge.events.log.database import open_for_reading, open_index, storage_errors, transaction
from forge.projections import catalog
from forge.projections.engine import indexer

_QUIET_SECONDS, _MOST_DELAY_SECONDS = 0.2, 10


class Indexing:
    def __init__(self, home: Home, writer: Writer) -> None:
        self.connection = Connection(partial(open_index, home.index, home.database))
        self.reading = Connection(partial(open_for_reading, home.database, home.index))
        self._writer = writer
        self._working = anyio.Lock()
        self._unchecked = True
        self.failure: str | None = None

    @property
    def is_behind(self) -> bool:
        return self._unchecked or bool(self._writer.folded) or self._working.locked()

    async def install(self) -> None:
        await self.connection.run(self._install, False)

    async def run(self, importing: Callable[[], bool]) -> None:
        """Waits for a lull in the appends. A large import is waited for anyway, so it is indexed as it goes."""
        while True:
            await self.try_to_catch_up()
            if self.failure:
                await anyio.sleep(_MOST_DELAY_SECONDS)
            elif not self._writer.folded:
                await self._writer.committed.wait()
            with anyio.move_on_after(_MOST_DELAY_SECONDS):
                while not importing():
                    committed = self._writer.committed
                    await anyio.sleep(_QUIET_SECONDS)
                    if not committed.is_set():
                        break

    async def try_to_catch_up(self) -> None:
        with suppress(ForgeError):  # `status` shows it.
            await self.catch_up()

    async def catch_up(self) -> None:
        """Returns once all that was in the log at the call is indexed."""
        if not self.is_behind:
            return
        async with self._working:
            sessions, self._writer.folded = self._writer.folded, set()
            unchecked, self._unchecked = self._unchecked, True
            try:
                await self._update(await self.connection.run(self._behind) if unchecked else sorted(sessions))
            except Exception as error:
                refusal = error if isinstance(error, ForgeError) else internal_error(error)
                self.failure = f"search and mining are behind: {refusal.message}"
                raise refusal from None
            self._unchecked, self.failure = False, None

    async def _update(self, sessions: list[int]) -> None:
        """Deriving is Python's work and storing is SQLite's, so the two overlap."""
        portions = await self.reading.run(indexer.portions, catalog.INDEXES, sessions)
        try:
            portion = await self.reading.run(lambda _: next(portions, None))
            while portion:
                portion, _ = await asyncio.gather(
                    self.reading.run(lambda _: next(portions, None)), self.connection.run(portion.store)
                )
        finally:
            with anyio.CancelScope(shield=True):
                await self.reading.run(lambda _: portions.close())

    async def reset(self) -> None:
        async with self._working:
            self._unchecked = True
            await self.connection.run(self._install, True)

    def _behind(self, db: sqlite3.Connection) -> list[int]:
        self._install(db, False)
        with transaction(db, write=False):
            return indexer.behind(db)

    def _install(self, db: sqlite3.Connection, anew: bool) -> None:
        with storage_errors():
            try:
                if anew or not indexer.is_current(db, catalog.fingerprint()):
                    indexer.reset(db, catalog.INDEXES, catalog.fingerprint())
            finally:
                db.rollback()
