"""The floor for one append: a synced SQLite insert, alone and behind the least that a daemon adds."""

import multiprocessing
import socket
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from multiprocessing.synchronize import Event
from pathlib import Path

import anyio
from anyio.abc import SocketStream

from forge.daemon.store.connection import Connection

_SCHEMA = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE events (body);"
_INSERT = "INSERT INTO events VALUES (?)"


@contextmanager
def direct(folder: Path) -> Iterator[Callable[[str], object]]:
    with closing(sqlite3.connect(folder / "bare.db", isolation_level=None)) as db:
        db.executescript(_SCHEMA)
        yield lambda text: db.execute(_INSERT, (text,))


@contextmanager
def served(folder: Path) -> Iterator[Callable[[str], object]]:
    """A socket, an event loop and a writer's thread; no parsing, redaction, ids or views."""
    listening = multiprocessing.Event()
    server = multiprocessing.Process(target=_run, args=(folder, listening))
    server.start()
    try:
        assert listening.wait(30)
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(folder / "served.sock"))
            yield lambda text: (connection.sendall(text.encode()), connection.recv(1))
    finally:
        server.kill()
        server.join()


def _run(folder: Path, listening: Event) -> None:
    anyio.run(_serve, folder, listening, backend_options={"use_uvloop": True})


async def _serve(folder: Path, listening: Event) -> None:
    async def answer(stream: SocketStream) -> None:
        async for text in stream:
            await db.run(sqlite3.Connection.execute, _INSERT, (text,))
            await stream.send(b"\n")

    db = Connection(lambda: sqlite3.connect(folder / "served.db", isolation_level=None))
    await db
    await db.run(sqlite3.Connection.executescript, _SCHEMA)
    listener = await anyio.create_unix_listener(folder / "served.sock")
    listening.set()
    await listener.serve(answer)
