"""One client's requests, answered in their order."""

import os
import socket
import struct
import sys
from collections import deque
from contextlib import suppress

import anyio
import anyio.lowlevel
from anyio.abc import SocketAttribute, SocketStream, TaskGroup

from forge.config.errors import ForgeError
from forge.daemon import appending
from forge.daemon.methods import Methods, Peer, Work
from forge.daemon.outbox import Outbox
from forge.daemon.store.writer import Job, internal_error
from forge.events import protocol
from forge.events.client.shapes import Appended
from forge.events.client.wire import MAX_REQUEST_BYTES, too_large
from forge.events.jsonline import MAX_VALUES, LineSplitter, has_too_many_values
from forge.events.protocol import Request, RequestId

_RECEIVE_BYTES = 256 * 1024
_APPENDS_IN_FLIGHT = 64  # so that one client cannot make a commit long for the others
_LINES_IN_A_ROW = 16  # Then the other clients get their turn.


class Conversation:
    """Appends are queued as they are read and answered as they commit. Any other request waits for those before it."""

    def __init__(self, stream: SocketStream, methods: Methods) -> None:
        self._stream, self._methods = stream, methods
        self.reading = anyio.CancelScope()
        self._appends: deque[tuple[RequestId, Job[Appended]]] = deque()
        self._tasks: TaskGroup
        self._outbox: Outbox

    async def run(self) -> None:
        connection = self._stream.extra(SocketAttribute.raw_socket)
        async with self._stream, anyio.create_task_group() as self._tasks:
            self._outbox = Outbox(connection, self._tasks)
            try:
                if _peer_uid(connection) == os.geteuid():
                    with self.reading:
                        await self._read()
                else:
                    self._outbox.put(protocol.refusal(None, ForgeError("forbidden", "this daemon serves another user")))
                await self._settle()
                await self._outbox.emptied()
            finally:
                self._outbox.closed = True
                self._tasks.cancel_scope.cancel()

    async def _read(self) -> None:
        splitter = LineSplitter(MAX_REQUEST_BYTES)
        with suppress(anyio.EndOfStream, anyio.BrokenResourceError):
            while True:
                for number, line in enumerate(splitter.feed(await self._stream.receive(_RECEIVE_BYTES)), 1):
                    await self._take(line)
                    if not number % _LINES_IN_A_ROW:
                        await anyio.lowlevel.checkpoint()
        await self._take(splitter.rest())

    async def _take(self, line: bytes | None) -> None:
        if line is not None and (not line or line.isspace()):
            return
        await self._outbox.room()
        request = None
        try:
            if line is None:
                raise too_large()
            if has_too_many_values(line):
                raise too_large(f"{MAX_VALUES:,} values")
            request = protocol.decode_request(line)
            if request.method == "append":
                if len(self._appends) >= _APPENDS_IN_FLIGHT:
                    await self._appends[0][1].done.wait()
                job = await appending.submit(self._methods.store, request)
                job.on_done = self._answer_appends
                self._appends.append((request.id, job))
            else:
                await self._call(request)
        except Exception as error:
            refused = request.id if request else protocol.id_of_refused(line or b"")
            await self._settle()
            self._outbox.put(
                protocol.refusal(refused, error if isinstance(error, ForgeError) else internal_error(error))
            )

    def _answer_appends(self) -> None:
        replies = []
        while self._appends and self._appends[0][1].done.is_set():
            request_id, job = self._appends.popleft()
            replies.append(
                protocol.refusal(request_id, job.error) if job.error else protocol.reply(request_id, job.value)
            )
        if replies:
            self._outbox.put(b"".join(replies))

    async def _settle(self) -> None:
        if self._appends:
            await self._appends[-1][1].done.wait()

    async def _call(self, request: Request) -> None:
        await self._settle()
        afterwards: list[Work] = []
        result = await self._methods.call(request, Peer(self._notify, afterwards.append))
        self._outbox.put(protocol.reply(request.id, result))
        for work in afterwards:
            self._tasks.start_soon(work)

    async def _notify(self, message: bytes) -> None:
        """A notification that finds nobody ends the work that it is about."""
        self._outbox.put(message)
        await self._outbox.emptied()
        if self._outbox.closed:
            self.reading.cancel()


def _peer_uid(connection: socket.socket) -> int:
    if sys.platform == "darwin":
        # SOL_LOCAL, LOCAL_PEERCRED: a struct xucred, which starts with its version and the uid.
        return int(struct.unpack_from("2I", connection.getsockopt(0, 1, 76))[1])
    return int(struct.unpack("3I", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1])
