"""Where the reader runs: in a thread for a few new lines, in worker processes for a large import."""

import os
import subprocess
import sys
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

import anyio
import msgspec
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from forge.config.errors import ForgeError
from forge.daemon.sources import reader, worker
from forge.daemon.sources.reader import Chunk, Task

Reader = Callable[[list[Task]], AsyncGenerator[Chunk, None]]
# The one writer keeps up with about two. On two cores, a second would only starve the indexes.
WORKERS = 2 if (os.cpu_count() or 1) > 2 else 1


async def in_thread(tasks: list[Task]) -> AsyncGenerator[Chunk, None]:
    chunks = reader.read(tasks)
    while chunk := await anyio.to_thread.run_sync(next, chunks, None):
        yield chunk
        if chunk.cursor and chunk.cursor.stamp and chunk.path == tasks[-1].path:
            return


class _Worker:
    def __init__(self, process: Process) -> None:
        assert process.stdin and process.stdout
        self.process, self._tasks, self._answers = process, process.stdin, BufferedByteReceiveStream(process.stdout)

    async def send(self, tasks: list[Task]) -> None:
        await self._tasks.send(worker.framed(tasks))

    async def receive(self) -> worker.Message:
        size = int.from_bytes(await self._answers.receive_exactly(worker.SIZE_BYTES))
        return msgspec.msgpack.decode(await self._answers.receive_exactly(size), type=worker.Message)

    async def end(self) -> None:
        with anyio.CancelScope(shield=True):
            with suppress(ProcessLookupError):
                self.process.kill()
            await self.process.aclose()


@asynccontextmanager
async def in_processes() -> AsyncIterator[Reader]:
    """The workers end with the import, and give their memory back."""
    idle: list[_Worker] = []
    turns = anyio.Semaphore(WORKERS)

    async def read(tasks: list[Task]) -> AsyncGenerator[Chunk, None]:
        async with turns:
            command = [sys.executable, "-P", "-m", worker.__name__]
            busy = idle.pop() if idle else _Worker(await anyio.open_process(command, stderr=subprocess.DEVNULL))
            try:
                await busy.send(tasks)
                while (message := await busy.receive()).chunk:
                    yield message.chunk
            except BaseException as error:
                await busy.end()
                if isinstance(error, anyio.IncompleteRead | anyio.BrokenResourceError):
                    raise ForgeError(
                        "reader_failed", f"the reader died on {os.fsdecode(tasks[0].path)}", "Import again."
                    ) from None
                raise
            idle.append(busy)
            if message.error:
                raise OSError(*message.error)

    try:
        yield read
    finally:
        for each in idle:
            await each.end()
