"""Starts real daemons from a process that has loaded their code, since loading is most of what a start costs."""

import atexit
import gc
import json
import os
import re
import runpy
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from threading import Lock

from forge.config.paths import Home
from forge.events import locks, zstd
from forge.events.client import wire
from forge.events.client.sync import Connection, running

_turn = Lock()


def start(env):
    """Does what `daemon start` does in this environment, and returns the pid."""
    home = Home(env["FORGE_HOME"])
    home.create()
    with locks.locked(home.start_lock), _turn:
        if not (connection := running(home)):
            print(json.dumps(env), file=_parent().stdin, flush=True)
            report = _parent().stdout.readline()
            assert report == "null\n", f"the daemon did not start: {report}"
            connection = Connection(home)
    with closing(connection):
        return connection.ask(wire.request("hello", {}))["pid"]


@cache
def _parent():
    home = tempfile.TemporaryDirectory()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    env = {"HOME": home.name, "LANG": "C.UTF-8"}
    parent = subprocess.Popen([sys.executable, "-P", __file__], env=env, cwd="/", start_new_session=True, **pipes)
    atexit.register(home.cleanup)
    atexit.register(parent.communicate)
    return parent


def _load():
    """Only what is the same for every daemon: its code, the digest of that, and the prices of the recorded models."""
    gc.disable()
    for module in ("forge.daemon.app", "anyio._backends._asyncio", "uvloop"):
        import_module(module)
    import_module("forge.projections.digest").fingerprint()
    recorded = b"".join(map(_content, filter(Path.is_file, Path(__file__).parents[1].glob("recordings/**/*"))))
    models = {name.decode() for name in re.findall(rb'"model(?:Id|ID)?": ?"([\w./:-]+)"', recorded)}
    import_module("forge.projections.prices").prices_of(sorted(models))


def _content(path):
    with suppress(zstd.ZstdError):
        return zstd.decompress(path.read_bytes())
    return path.read_bytes()


def _serve():
    """Answers each environment with the report of a daemon that runs in it."""
    for line in sys.stdin:
        reading, writing = os.pipe()
        if not os.fork():
            os.setsid()
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(writing, 1)
            os.close(reading)
            os.close(writing)
            os.environ.clear()
            os.environ.update(json.loads(line))
            time.tzset()
            runpy.run_module("forge.daemon", run_name="__main__")
            return
        os.close(writing)
        with open(reading) as report:
            print(report.readline().strip(), flush=True)
        os.wait()


if __name__ == "__main__":
    _load()
    _serve()
