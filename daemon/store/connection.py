import sqlite3
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

import aiosqlite

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Connection(aiosqlite.Connection):
    """Runs a whole function on aiosqlite's thread: one hop for a transaction, not one for each statement."""

    def __init__(self, connector: Callable[[], sqlite3.Connection]) -> None:
        super().__init__(connector, iter_chunk_size=64)
        self.uses = 0

    @property
    def raw(self) -> sqlite3.Connection:
        """For work that spans several calls of `run`. It can be used only inside them."""
        return self._conn

    async def run(
        self,
        work: Callable[Concatenate[sqlite3.Connection, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        self.uses += 1
        execute: Any = self._execute
        result: Result = await execute(work, self.raw, *args, **kwargs)
        return result
