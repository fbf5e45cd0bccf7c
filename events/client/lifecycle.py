"""Starting and stopping the daemon. It holds `daemon.lock` for as long as it lives."""

import fcntl
import json
import os
import select
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from forge.config.errors import ForgeError
from forge.config.paths import Home

_PATIENCE_SECONDS = 30


@contextmanager
def locked(path: str, seconds: float = _PATIENCE_SECONDS) -> Iterator[None]:
    """Hold a lock that the system releases when the process dies."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        deadline = time.monotonic() + seconds
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise ForgeError(
                        "daemon_busy", f"another process holds {path}", "See `forge-cli status`."
                    ) from None
                time.sleep(0.005)
        yield
    finally:
        os.close(descriptor)


def spawn(home: Home) -> None:
    """Start a daemon and return once it accepts connections. It reports on a pipe why it could not."""
    command = [sys.executable, "-P", "-m", "forge.daemon"]
    environment = dict(os.environ)
    environment |= {"FORGE_HOME": home.root} if home.chosen else {}
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, env=environment, cwd="/", stdin=quiet, stdout=subprocess.PIPE, stderr=quiet, start_new_session=True
    ) as launcher:
        assert launcher.stdout
        answered, _, _ = select.select([launcher.stdout], [], [], 2 * _PATIENCE_SECONDS)
        report = launcher.stdout.readline() if answered else b""
    if not report:
        raise unavailable("it ended or hung while starting")
    if error := json.loads(report):
        raise ForgeError.from_json(error)


def unavailable(reason: object) -> ForgeError:
    return ForgeError(
        "daemon_unavailable", f"cannot reach the daemon: {reason}", "Run `forge-cli daemon run` to see why."
    )
