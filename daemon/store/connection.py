import asyncio
import sqlite3
from collections.abc import Callable, Generator
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar, TypeVarTuple

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")


class Connection:
    """Runs a whole function on the connection's own thread: one hop for a transaction, not one for each statement.

    aiosqlite has no public way to do that, and a ThreadPoolExecutor's second future makes each append slower.
    """

    def __init__(self, connect: Callable[[], sqlite3.Connection]) -> None:
        self._connect = connect
        self._queue: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._db: sqlite3.Connection | None = None
        self.uses = 0

    def __await__(self) -> Generator[Any, None, None]:
        """Opens it."""
        Thread(target=self._serve).start()
        try:
            self._db = yield from self._hop(self._connect).__await__()
        except BaseException:
            self._queue.put(None)
            raise

    @property
    def raw(self) -> sqlite3.Connection:
        """For work that spans several calls of `run`. It can be used only inside them."""
        if self._db is None:
            raise ValueError("the connection is not open")
        return self._db

    async def run(self, work: Callable[[sqlite3.Connection, *Arguments], Result], *args: *Arguments) -> Result:
        """The work is done even if the caller is cancelled."""
        self.uses += 1
        return await self._hop(partial(work, self.raw, *args))

    async def close(self) -> None:
        db, self._db = self._db, None
        if db:
            closed = self._hop(db.close)
            self._queue.put(None)
            await closed

    def _hop(self, work: Callable[[], Result]) -> asyncio.Future[Result]:
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._queue.put(partial(_work_for, future, work))
        return future

    def _serve(self) -> None:
        while job := self._queue.get():
            job()
            del job  # It may hold a large batch.


def _work_for(future: asyncio.Future[Result], work: Callable[[], Result]) -> None:
    try:
        settle = partial(future.set_result, work())
    except BaseException as error:
        settle = partial(future.set_exception, error)
    future.get_loop().call_soon_threadsafe(lambda: future.cancelled() or settle())
