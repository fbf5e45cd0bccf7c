"""Listens on the socket, and holds a conversation with each client."""

import os
import resource
import socket
from contextlib import suppress

import anyio
from anyio.abc import SocketListener

from forge.daemon.conversation import Conversation
from forge.daemon.held import Held
from forge.daemon.logs import log
from forge.daemon.methods import Methods
from forge.daemon.store.writer import internal_error
from forge.events.client.sync import with_short_path
from forge.events.client.wire import unavailable

_DESCRIPTORS = 10_240  # macOS starts programs with 256, and allows this many.
_SPARE_DESCRIPTORS = 16  # for the files that the daemon must open to answer the clients that it has


async def listen(path: str) -> SocketListener:
    """The caller holds the daemon's lock, so a socket that is already there is stale."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _DESCRIPTORS:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(_DESCRIPTORS, hard) if hard >= 0 else _DESCRIPTORS, hard))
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


def _has_room_for_a_client() -> bool:
    """A new descriptor gets the lowest free number, so this keeps the highest ones from clients."""
    try:
        os.close(lowest := os.open(os.devnull, os.O_RDONLY))
    except OSError:
        return False
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return limit < 0 or lowest < limit - _SPARE_DESCRIPTORS


class Server:
    def __init__(self, listener: SocketListener, methods: Methods) -> None:
        self._listener, self._methods = listener, methods
        self._socket = Held(methods.store.home.socket)
        self._accepting = anyio.CancelScope()
        self._conversations: set[Conversation] = set()

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            with self._accepting:
                while True:
                    while not _has_room_for_a_client():
                        await anyio.sleep(0.05)
                    try:
                        stream = await self._listener.accept()
                    except anyio.BrokenResourceError as error:  # out of file descriptors, for one
                        log.warning("cannot accept", reason=str(error.__cause__))
                        await anyio.sleep(0.5)
                        continue
                    conversation = Conversation(stream, self._methods)
                    self._conversations.add(conversation)
                    tasks.start_soon(self._converse, conversation)
            with suppress(OSError):
                if self._socket.is_in_place():  # In a folder that was made anew, it is the next daemon's.
                    os.unlink(self._socket.path)
            await self._listener.aclose()

    def drain(self) -> None:
        """Take no more requests. `run` returns once those already taken are answered."""
        self._accepting.cancel()
        for conversation in self._conversations:
            conversation.reading.cancel()

    async def _converse(self, conversation: Conversation) -> None:
        try:
            await conversation.run()
        except Exception as error:
            internal_error(error)
        finally:
            self._conversations.discard(conversation)
