import os
import sys
from collections.abc import AsyncIterator, Iterable
from typing import Any, Self

import anyio
from anyio.abc import UNIXSocketStream
from anyio.streams.buffered import BufferedByteStream

from forge.config.errors import ForgeError
from forge.config.paths import Home
from forge.events.client import wire
from forge.events.client.shapes import Appended, LoggedEvent, NewEvent
from forge.events.client.sync import connect

_LOST = (OSError, anyio.BrokenResourceError, anyio.IncompleteRead)


class AsyncClient:
    """`Client` for asyncio and trio. Tasks may share one; their calls take turns."""

    def __init__(self, home: str | os.PathLike[str] | None = None, *, start: bool = True) -> None:
        self.home = Home(home)
        self._start = start
        self._stream: BufferedByteStream | None = None
        self._turn = anyio.Lock()

    async def append(self, session: str, events: Iterable[NewEvent]) -> Appended:
        appended: Appended = await self.call("append", session=session, events=wire.identified(events))
        return appended

    async def call(self, method: str, /, **params: Any) -> Any:
        request = wire.request(method, params)
        async with self._turn:
            for _ in range(2):
                self._stream = self._stream or await self._connect()
                try:
                    return await _ask(self._stream, request)
                except ForgeError:
                    raise
                except BaseException as error:
                    await self.aclose()
                    if not isinstance(error, _LOST):
                        raise
        raise wire.connection_lost()

    async def subscribe(
        self, after: int = 0, session: str | None = None, types: list[str] | None = None
    ) -> AsyncIterator[LoggedEvent]:
        async with await self._connect() as stream:
            try:
                await _ask(stream, wire.request("subscribe", {"after": after, "session": session, "types": types}))
                while True:
                    yield (await _receive(stream))[1]
            except _LOST:
                raise wire.connection_lost() from None

    async def _connect(self) -> BufferedByteStream:
        connection = await anyio.to_thread.run_sync(connect, self.home, self._start)
        try:
            return BufferedByteStream(await UNIXSocketStream.from_socket(os.dup(connection.socket.fileno())))
        finally:
            connection.close()

    async def aclose(self) -> None:
        if stream := self._stream:
            self._stream = None
            await anyio.aclose_forcefully(stream)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


async def _ask(stream: BufferedByteStream, request: bytes) -> Any:
    await stream.send(request)
    while True:
        is_reply, content = await _receive(stream)
        if is_reply:
            return content


async def _receive(stream: BufferedByteStream) -> tuple[bool, Any]:
    return wire.message(await stream.receive_until(b"\n", sys.maxsize) + b"\n")
