"""Durable appends of 1 KB events. Both clients encode their events inside the timed part."""

import json
import random
import socket
import statistics
import subprocess
import sysconfig
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil
import redis

from bench import bare_insert
from bench.programs import Programs, median_seconds, row, seconds
from forge.events.client import Client

_BATCH, _BATCHES, _IN_FLIGHT, _ROUNDS = 100, 200, 10, 5
_COMMANDS = (
    "sed -n 1,40p src/{}.py",
    "grep -rn '{}' src | head -20",
    "git diff -- src/{}.py; git status --short",
    "cd src && python -m pytest -q tests/test_{}.py 2>&1 | tail -30",
    "python - <<'END'\nimport json\nprint(json.load(open('{}.json')))\nEND",
)


def run(programs: Programs) -> None:
    programs.forge_home.mkdir()
    (programs.forge_home / "config.toml").write_text("tail = false")
    daemon = programs.daemon()
    code = (Path(sysconfig.get_path("stdlib")) / "typing.py").read_text()
    chance = random.Random(2)
    texts = [code[start : start + 1000] for start in chance.choices(range(len(code) - 1000), k=_BATCH * _BATCHES)]

    # Real commands take the shell's parser much less time than source code that is sent as a command.
    with_commands = [_command(chance) if index % 2 else text for index, text in enumerate(texts)]
    for name, sent in (("source code", texts), ("shell", with_commands)):
        indexed = seconds(partial(_until_indexed, programs, name, sent))
        row(f"Appends, searchable and mined: {name}", f"{len(sent) / indexed:,.0f}/s", goal="10,000/s")
    _one_at_a_time(programs.forge_home, daemon, texts[0])

    with _redis(programs) as peer:
        for name, in_flight, goal in (("pipelined", _IN_FLIGHT, "2x"), ("each batch awaited", 1, "1x")):
            ours, theirs = [], []
            for number in range(_ROUNDS):
                stream = f"{in_flight}-{number}"
                with _suspended(daemon):
                    theirs.append(seconds(partial(_to_redis, peer, stream, texts, in_flight)))
                ours.append(seconds(partial(_to_forge, programs, stream, texts, in_flight)))
            forge, other = (len(texts) / statistics.median(times) for times in (ours, theirs))
            row(f"Appends, {name} (Redis)", f"{forge:,.0f}/s", f"{other:,.0f}/s", forge / other, goal)


def _command(chance: random.Random) -> str:
    """No two are alike, so that no cache helps."""
    return chance.choice(_COMMANDS).format(f"module{chance.getrandbits(32):x}")


def _until_indexed(programs: Programs, session: str, texts: list[str]) -> None:
    _to_forge(programs, session, texts, _IN_FLIGHT)
    _await_indexes(programs.forge_home)


def _one_at_a_time(folder: Path, daemon: psutil.Process, text: str) -> None:
    """In rounds, since the first thousand inserts into a new file take twice as long: its WAL is still growing."""
    event = {"type": "assistant/message", "data": {"text": text}}
    rounds = []
    with bare_insert.served(folder) as send, bare_insert.direct(folder) as insert, Client(folder) as client:
        client.append("single", [{"type": "user/message", "data": {"text": "start"}}])
        for _ in range(_ROUNDS):
            _await_indexes(folder)
            ours = median_seconds(lambda: client.append("single", [event]), 1000)
            with _suspended(daemon):
                rounds.append((ours, *(median_seconds(partial(each, text), 1000) for each in (send, insert))))
    forge, served, floor = (statistics.median(times) * 1000 for times in zip(*rounds, strict=True))
    row("One append (a bare synced insert)", f"{forge:.2f} ms", f"{floor:.2f} ms", forge / floor, "at most 4x slower")
    row("  that insert behind a socket and a thread", f"{served:.2f} ms", f"{floor:.2f} ms", served / floor)


def _await_indexes(folder: Path) -> None:
    with Client(folder) as client:
        client.call("search", query="absent", all=True)


@contextmanager
def _suspended(daemon: psutil.Process) -> Iterator[None]:
    """forge's indexing goes on in the background. It may slow forge's rounds, but not the peer's."""
    processes = [daemon, *daemon.children()]
    try:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


def _event(index: int, text: str) -> dict:
    """A turn of a prompt and 49 calls with their results, so that the folds have work."""
    if index % 100 == 0:
        kind, data = "user/message", {"text": text}
    elif index % 100 == 99:
        kind, data = "assistant/message", {"text": text}
    elif index % 2:
        kind, data = "tool/call", {"call": str(index), "name": "bash", "input": {"command": text}}
    else:
        kind, data = "tool/result", {"call": str(index - 1), "output": text}
    return {"id": f"e{index}", "type": kind, "data": data}


def _batches(texts: list[str], size: int) -> Iterator[list[dict]]:
    for start in range(0, len(texts), size):
        yield [_event(index, texts[index]) for index in range(start, start + size)]


def _to_forge(programs: Programs, session: str, texts: list[str], in_flight: int) -> None:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(programs.forge_home / "forge.sock"))
        replies, unanswered, stored = connection.makefile("rb"), 0, 0
        for events in _batches(texts, _BATCH):
            request = {"jsonrpc": "2.0", "id": 1, "method": "append", "params": {"session": session, "events": events}}
            connection.sendall(json.dumps(request).encode() + b"\n")
            if (unanswered := unanswered + 1) == in_flight:
                stored += json.loads(replies.readline())["result"]["appended"]
                unanswered -= 1
        stored += sum(json.loads(replies.readline())["result"]["appended"] for _ in range(unanswered))
    assert stored == len(texts)


def _to_redis(client: redis.Redis, stream: str, texts: list[str], in_flight: int) -> None:
    """The same window as forge's: redis-py's own pipeline would stop sending while it waits."""
    connection = client.connection_pool.get_connection()
    unanswered = 0
    for events in _batches(texts, _BATCH):
        commands = [("XADD", stream, "*", "event", json.dumps(event)) for event in events]
        connection.send_packed_command(connection.pack_commands(commands))
        if (unanswered := unanswered + 1) == in_flight:
            for _ in range(_BATCH):
                connection.read_response()
            unanswered -= 1
    for _ in range(unanswered * _BATCH):
        connection.read_response()
    client.connection_pool.release(connection)
    assert client.xlen(stream) == len(texts)


@contextmanager
def _redis(programs: Programs) -> Iterator[redis.Redis]:
    path = programs.forge_home / "redis.sock"
    options = {"port": 0, "unixsocket": path, "dir": programs.forge_home, "save": "", "appendonly": "yes"}
    options |= {"appendfsync": "always", "auto-aof-rewrite-percentage": 0}
    command = ["redis-server", *(word for name, value in options.items() for word in (f"--{name}", str(value)))]
    with subprocess.Popen(command, env=programs.env, stdout=subprocess.DEVNULL) as server:
        try:
            while not path.exists() and server.poll() is None:
                time.sleep(0.02)
            yield redis.Redis(unix_socket_path=str(path))
        finally:
            server.terminate()
