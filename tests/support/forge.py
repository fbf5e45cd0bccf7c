"""Drives a real forge: its command, its daemon and its socket."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

from forge.config.paths import Home
from forge.events import locks
from forge.events.client import Client
from forge.events.client.sync import running, stop, with_short_path
from tests.support import preloaded

ROOT = Path(__file__).parents[2]
RECORDINGS = ROOT / "tests/recordings"
CLI = [sys.executable, "-m", "forge.cli"]


class Forge:
    def __init__(self, home):
        home.mkdir(parents=True, exist_ok=True)
        self.home, self.folder = home, home / "forge"
        # The PATH has no host on it, so none counts as installed.
        self.env = {"PATH": str(home / "bin"), "LANG": "C.UTF-8", "HOME": str(home), "FORGE_HOME": str(self.folder)}
        self.command = CLI
        self._client = Client(self.folder, start=False)

    def popen(self, *words, cwd=None, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        command = [*self.command, *map(str, words)]
        return subprocess.Popen(command, env=self.env | (env or {}), cwd=cwd or self.home, **options)

    def run(self, *words, stdin=b"", **options):
        process = self.popen(*words, stdin=subprocess.PIPE, **options)
        out, err = process.communicate(stdin, timeout=120)
        return subprocess.CompletedProcess(words, process.returncode, out.decode(), err.decode())

    def json(self, *words, **options):
        done = self.run(*words, "--json", **options)
        assert done.returncode == 0, done
        return json.loads(done.stdout)

    def error(self, *words, status=1, **options):
        done = self.run(*words, "--json", **options)
        assert done.returncode == status, done
        return json.loads(done.stdout)["error"]

    def start(self):
        """Returns the daemon's pid."""
        if self.command != CLI or self.env.keys() & {"PYTHONPATH", "FORGE_EXCLUDE"}:
            return self.start_by_command()
        return preloaded.start(self.env)

    def start_by_command(self):
        """Slower, but the daemon loads its own code and inherits the limits of this process."""
        return self.json("daemon", "start")["pid"]

    def call(self, method, **params):
        if not (self.folder / "forge.sock").exists():
            self.start()
        return self._client.call(method, **params)

    def append(self, session, *events):
        return self.call("append", session=session, events=events)

    def turns(self, session, *fields):
        turns = self.call("signals", session=session, limit=10_000)["turns"][::-1]
        return [tuple(turn[field] for field in fields) for turn in turns] if fields else turns

    def sessions(self):
        return {session["id"]: session for session in self.call("sessions", all=True)["sessions"]}

    def marks(self, session):
        return self.call("marks", session=session, history=True)["marks"]

    def events(self, **params):
        found, page = [], {"position": 0, "more": True}
        while page["more"]:
            page = self.call("events", after=page["position"], **params)
            found += page["events"]
        return found

    def views(self):
        """All that the queries can say, without what is particular to one installation."""
        found = {}
        for name, session in self.sessions().items():
            turns = self.turns(name)
            found[name] = {
                "session": session | {"origin": None},
                "turns": turns,
                "marks": self.marks(name),
                "usage": session["teammate"] or self.call("usage", session=name, by="tool"),
                "tasks": [self.call("tasks", session=name, atTurn=turn) for turn in range(len(turns) + 1)],
                "extract": turns and self.call("extract", session=name, start=1, end=len(turns), maxChars=10**8),
            }
        return found

    def mined(self):
        asked = ("candidates", {}), ("lessons", {}), ("search", {"query": "not found"})
        return [self.call(query, all=True, limit=100, **params) for query, params in asked]

    def configure(self, text):
        self.folder.mkdir(exist_ok=True)
        (self.folder / "new.toml").write_text(text)
        (self.folder / "new.toml").rename(self.folder / "config.toml")

    def write(self, relative, content, mode="wb"):
        path = self.home / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode) as file:
            file.write(content if isinstance(content, bytes) else lines(content))
        return path

    def lay_out(self, recording):
        for host in (RECORDINGS / recording).glob("*/"):
            if host.is_dir():
                shutil.copytree(host, self.home / ("" if host.name == "home" else f".{host.name}"), dirs_exist_ok=True)

    def stored_bytes(self):
        """Every byte that forge wrote, and its events decompressed."""
        files = b"".join(
            path.read_bytes() for path in self.folder.iterdir() if path.is_file() and path.suffix != ".toml"
        )
        return files + json.dumps(self.events(), ensure_ascii=False).encode()

    def connect(self):
        self.call("hello")
        return Wire(self.folder / "forge.sock")

    def kill(self, pid=None):
        os.kill(pid or self.call("hello")["pid"], signal.SIGKILL)
        self._client.close()
        with locks.locked(str(self.folder / "daemon.lock")):
            pass

    def stop(self):
        self._client.close()
        if connection := running(Home(self.folder)):
            stop(Home(self.folder), connection)


class Wire:
    """The socket, without the client."""

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(60)
        with_short_path(str(path), self.socket.connect)
        self._lines = self.socket.makefile("rb")

    def send(self, method, id=1, **params):
        self.socket.sendall(request(method, id, **params))

    def receive(self):
        line = self._lines.readline()
        return json.loads(line) if line.endswith(b"\n") else None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._lines.close()
        self.socket.close()


def request(method, id=1, **params):
    return lines([{"jsonrpc": "2.0", "id": id, "method": method, "params": params}])


def lines(records):
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


def event(kind, /, id=None, time=None, supersedes=None, **data):
    envelope = {"id": id, "time": time, "supersedes": supersedes}
    return {"type": kind, "data": data} | {name: value for name, value in envelope.items() if value is not None}


def prompt(text="go", **more):
    return event("user/message", text=text, **more)


def step(inputs=100, outputs=10, **more):
    return event("step/end", inputTokens=inputs, outputTokens=outputs, **more)


def ran(call, command="ls", output="", code=0):
    return [
        event("tool/call", call=call, name="bash", input={"command": command}),
        event("tool/result", call=call, output=output, exitCode=code),
    ]


def fixed(call="f"):
    """A failure and the changed command that then works, which makes its turn a candidate."""
    failure = ran(f"{call}1", "python app.py --check", "bash: python: command not found", 127)
    return [*failure, *ran(f"{call}2", "python3 app.py --check", "fine")]
