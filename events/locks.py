"""Locks between processes. The system releases one when its process dies, so a crash leaves nothing to clear."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from forge.config.errors import ForgeError


@contextmanager
def locked(path: str, seconds: float = 30, busy: ForgeError | None = None) -> Iterator[None]:
    """Makes the file if need be, and raises `busy` if another process still holds it after `seconds`."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        deadline = time.monotonic() + seconds
        while not take(descriptor):
            if time.monotonic() >= deadline:
                raise busy or ForgeError("daemon_busy", f"another process holds {path}", "See `forge-cli status`.")
            time.sleep(0.005)
        yield
    finally:
        os.close(descriptor)


def is_held(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return not take(file.fileno())
    except OSError:
        return False


def take(descriptor: int, kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
