"""The socket: connections, framing, and replies in the order of their requests."""

import os
import socket
import struct
import sys
from collections import deque
from contextlib import suppress
from typing import Any

import anyio
import structlog
from anyio.abc import SocketAttribute, SocketListener, SocketStream, TaskGroup

from forge.config.errors import ForgeError
from forge.daemon.methods import Methods, Peer, Work
from forge.daemon.store.writer import Job, internal_error
from forge.events import protocol
from forge.events.client.address import with_short_path
from forge.events.client.lifecycle import unavailable
from forge.events.client.wire import MAX_REQUEST_BYTES, too_large
from forge.events.jsonline import LineSplitter
from forge.events.protocol import Request, RequestId

_RECEIVE_BYTES = 256 * 1024
_MAX_UNANSWERED = 4096
_GONE = (anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)
log = structlog.get_logger()


async def listen(path: str) -> SocketListener:
    """The caller holds the daemon's lock, so a socket that is already there is stale."""
    try:
        with suppress(FileNotFoundError):
            os.unlink(path)
        listening = socket.socket(socket.AF_UNIX)
        with_short_path(path, listening.bind)
        os.chmod(path, 0o600)
        listening.listen(socket.SOMAXCONN)
    except OSError as error:
        raise unavailable(f"cannot listen on {path}: {error}") from None
    return await SocketListener.from_socket(listening)


class Server:
    def __init__(self, listener: SocketListener, methods: Methods) -> None:
        self._listener, self._methods = listener, methods
        self._accepting = anyio.CancelScope()
        self._conversations: set[_Conversation] = set()

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            with self._accepting:
                while True:
                    try:
                        stream = await self._listener.accept()
                    except OSError as error:  # out of file descriptors, for one
                        log.warning("cannot accept", reason=str(error))
                        await anyio.sleep(0.5)
                        continue
                    conversation = _Conversation(stream, self._methods)
                    self._conversations.add(conversation)
                    tasks.start_soon(self._converse, conversation)
            with suppress(OSError):
                os.unlink(self._methods.store.home.socket)
            await self._listener.aclose()

    def drain(self) -> None:
        """Take no more requests. `run` returns once those already taken are answered."""
        self._accepting.cancel()
        for conversation in self._conversations:
            conversation.reading.cancel()

    async def _converse(self, conversation: "_Conversation") -> None:
        try:
            await conversation.run()
        except Exception as error:
            internal_error(error)
        finally:
            self._conversations.discard(conversation)


class _Conversation:
    """One client. Appends are queued as they are read, and answered by a second task as they commit."""

    def __init__(self, stream: SocketStream, methods: Methods) -> None:
        self._stream, self._methods = stream, methods
        self.reading = anyio.CancelScope()
        self._unanswered: deque[tuple[RequestId, Job[Any]]] = deque()
        self._answered: anyio.Event | None = None  # present while the second task runs
        self._sending = anyio.Lock(fast_acquire=True)
        self._tasks: TaskGroup

    async def run(self) -> None:
        async with self._stream, anyio.create_task_group() as self._tasks:
            if _peer_uid(self._stream.extra(SocketAttribute.raw_socket)) != os.geteuid():
                await self._send(protocol.refusal(None, ForgeError("forbidden", "this daemon serves another user")))
                return
            with self.reading:
                await self._read()
            await self._settle()
            self._tasks.cancel_scope.cancel()

    async def _read(self) -> None:
        splitter = LineSplitter(MAX_REQUEST_BYTES)
        with suppress(anyio.EndOfStream, *_GONE):
            while True:
                for line in splitter.feed(await self._stream.receive(_RECEIVE_BYTES)):
                    await self._take(line)
        await self._take(splitter.rest())

    async def _take(self, line: bytes | None) -> None:
        if line is not None and (not line or line.isspace()):
            return
        request = None
        try:
            if line is None:
                raise too_large()
            request = protocol.decode_request(line)
            if request.method == "append":
                await self._append(request)
                return
            await self._settle()
            await self._call(request)
        except Exception as error:
            refused = request.id if request else protocol.id_of_refused(line or b"")
            await self._settle()
            await self._send(
                protocol.refusal(refused, error if isinstance(error, ForgeError) else internal_error(error))
            )

    async def _append(self, request: Request) -> None:
        if len(self._unanswered) >= _MAX_UNANSWERED:
            await self._settle()
        self._unanswered.append((request.id, await self._methods.append(request)))
        if not self._answered:
            self._answered = anyio.Event()
            self._tasks.start_soon(self._answer_appends, self._answered)

    async def _answer_appends(self, answered: anyio.Event) -> None:
        while self._unanswered:
            await self._unanswered[0][1].done.wait()
            replies = []
            while self._unanswered and self._unanswered[0][1].done.is_set():
                request_id, job = self._unanswered.popleft()
                replies.append(
                    protocol.refusal(request_id, job.error) if job.error else protocol.reply(request_id, job.value)
                )
            await self._send(b"".join(replies))
        self._answered = None
        answered.set()

    async def _settle(self) -> None:
        if self._answered:
            await self._answered.wait()

    async def _call(self, request: Request) -> None:
        afterwards: list[Work] = []
        result = await self._methods.call(request, Peer(self._notify, afterwards.append))
        await self._send(protocol.reply(request.id, result))
        for work in afterwards:
            self._tasks.start_soon(work)

    async def _notify(self, message: bytes) -> None:
        """Unlike a reply, a notification that finds nobody ends the work that it is about."""
        if not await self._send(message):
            self.reading.cancel()

    async def _send(self, message: bytes) -> bool:
        with suppress(*_GONE):
            async with self._sending:
                await self._stream.send(message)
            return True
        return False


def _peer_uid(connection: socket.socket) -> int:
    if sys.platform == "darwin":
        # SOL_LOCAL, LOCAL_PEERCRED: a struct xucred, which starts with its version and the uid.
        return int(struct.unpack_from("2I", connection.getsockopt(0, 1, 76))[1])
    return int(struct.unpack("3I", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1])
