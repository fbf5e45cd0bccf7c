"""What a client has yet to read. It may fall some way behind, so that it can send many requests before it reads."""

import socket

import anyio
from anyio.abc import TaskGroup

_MAX_UNREAD_BYTES = 4 * 1024 * 1024


class Outbox:
    def __init__(self, connection: socket.socket, tasks: TaskGroup) -> None:
        self._connection, self._tasks = connection, tasks
        self._unsent = bytearray()
        self._emptied: anyio.Event | None = None  # present while the socket is full
        self.closed = False

    def put(self, message: bytes) -> None:
        if self.closed:
            return
        self._unsent += message
        if not self._emptied and not self._send():
            self._emptied = anyio.Event()
            self._tasks.start_soon(self._send_the_rest, self._emptied)

    async def room(self) -> None:
        if len(self._unsent) > _MAX_UNREAD_BYTES:
            await self.emptied()

    async def emptied(self) -> None:
        if self._emptied:
            await self._emptied.wait()

    async def _send_the_rest(self, emptied: anyio.Event) -> None:
        while not self._send():
            await anyio.wait_writable(self._connection)
        self._emptied = None
        emptied.set()

    def _send(self) -> bool:
        """Whether nothing is left to send."""
        try:
            del self._unsent[: self._connection.send(self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self.closed = True
            self._unsent.clear()
        return not self._unsent
