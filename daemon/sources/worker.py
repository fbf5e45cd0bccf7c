"""A process that reads files for the daemon during a large import. It ends when its stdin does."""

import gc
import os
import sys
from typing import BinaryIO

import msgspec

from forge.daemon.sources.reader import Chunk, Task, read

SIZE_BYTES = 4


class Message(msgspec.Struct):
    """A chunk; or the end of the files, with the error that ended it if there was one."""

    chunk: Chunk | None = None
    error: tuple[int | None, str | None] | None = None  # its number and its reason


def framed(message: Message | list[Task]) -> bytes:
    encoded = msgspec.msgpack.encode(message)
    return len(encoded).to_bytes(SIZE_BYTES) + encoded


def serve(tasks: BinaryIO, answers: BinaryIO) -> None:
    while size := tasks.read(SIZE_BYTES):
        end = Message()
        try:
            for chunk in read(msgspec.msgpack.decode(tasks.read(int.from_bytes(size)), type=list[Task])):
                for batch in chunk.batches:
                    batch.events = []  # They travel compressed, in `packed`.
                answers.write(framed(Message(chunk)))
        except OSError as error:
            end.error = error.errno, error.strerror
        answers.write(framed(end))
        answers.flush()


if __name__ == "__main__":
    gc.set_threshold(100_000)
    os.nice(4)  # Reading ahead is of no use while the log and the indexes lag, and hooks come before it too.
    serve(sys.stdin.buffer, sys.stdout.buffer)
