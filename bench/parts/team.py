"""Replication through one nats-server on loopback: its rate and lag, and what it costs an append."""

import json
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count, groupby
from pathlib import Path

import psutil

from bench.programs import Programs, row, seconds
from forge.events.client import Client

_LAGS, _APPENDS, _TURNS = 200, 300, 5
_ids = count()


def run(programs: Programs) -> None:
    programs.forge("import")
    folder = programs.home / "team"
    project = folder / "app"
    (project / ".git").mkdir(parents=True, exist_ok=True)
    (project / ".git/config").write_text('[remote "origin"]\nurl = git@example.org:team/app.git\n')
    with _server(folder) as (url, server), ExitStack() as stack:
        machines = [
            stack.enter_context(Programs(programs.forge_cli, folder / name)) for name in ("one", "two", "alone")
        ]
        for machine in machines:
            machine.home.mkdir(exist_ok=True)
            machine.daemon()
        sender, receiver, alone = (stack.enter_context(Client(each.forge_home, start=False)) for each in machines)
        for machine in machines[:2]:
            machine.forge("team", "join", url)
        with Client(programs.forge_home, start=False) as source:
            events, text_bytes = _copy_into_one_project(source, sender, project)
        sender.call("lessons")  # Indexing is done before the clock starts.

        def share(client: Client) -> None:
            client.call("team/share", cwd=str(project), yes=True)

        def sent() -> None:
            share(sender)
            while sender.call("team/status")["projects"][0]["unsent"]:
                time.sleep(0.2)

        def caught_up() -> None:
            share(receiver)
            assert receiver.call("team/flush", timeout=3600)["caughtUp"]

        row("Team: sending a history", f"{events / seconds(sent):,.0f}/s")
        sender.call("team/flush", timeout=3600)
        row("Team: a new machine catching up", f"{events / (taken := seconds(caught_up)):,.0f}/s")
        taken += seconds(lambda: receiver.call("lessons"))
        row("Team: the same, until searchable", f"{events / taken:,.0f}/s")
        assert receiver.call("status")["position"] == events
        row("Team: an event as JSON", f"{text_bytes / events:,.0f} B")
        row("Team: an event in the stream", f"{_size(folder / 'store', '*.blk') / events:,.0f} B")
        machines[1].forge("daemon", "stop")
        row("Team: an event on a teammate's disk", f"{_size(machines[1].forge_home, '*.db') / events:,.0f} B")
        _live(sender, receiver, alone, project, [machines[1].daemon(), server])
        row("Team: idle memory of a member", f"{machines[1].daemon().memory_info().rss / 1e6:.0f} MB")


def _live(sender: Client, receiver: Client, alone: Client, project: Path, watched: list[psutil.Process]) -> None:
    for client in (sender, alone):
        client.append("live", [{"type": "session/start", "data": {"cwd": str(project)}}])
    sender.call("team/flush")
    receiver.close()
    receiver.call("team/flush")
    arrivals = receiver.subscribe(receiver.call("status")["position"])
    lags, before = [], [sum(each.cpu_times()[:2]) for each in watched]
    for _ in range(_LAGS):
        time.sleep(0.06 + len(lags) % 7 / 100)
        _append(sender)
        lags.append(seconds(lambda: next(arrivals)))
    used = [(sum(each.cpu_times()[:2]) - start) / _LAGS for each, start in zip(watched, before, strict=True)]
    row("Team: lag, median", f"{statistics.median(lags) * 1000:.0f} ms")
    row("Team: lag, p99", f"{statistics.quantiles(lags, n=100)[98] * 1000:.0f} ms")
    row("Team: a teammate's CPU for a lone event", f"{used[0] * 1000:.1f} ms")
    row("Team: the server's CPU for it, two readers", f"{used[1] * 1000:.1f} ms")

    watched[0].suspend()  # A teammate is on another machine, and would not take this one's cores.
    try:
        for name, size in (("one append", 1), ("a batch of 100", 100)):
            turns = [[_append_seconds(each, size, sender) for each in (sender, alone)] for _ in range(_TURNS)]
            shared, unshared = (statistics.median(each) * 1000 for each in zip(*turns, strict=True))
            row(f"Team: {name}, against no team", f"{shared:.2f} ms", f"{unshared:.2f} ms", shared / unshared, "1x")
    finally:
        watched[0].resume()


def _append_seconds(client: Client, size: int, sender: Client) -> float:
    """The mean of appends that follow each other at once. What they leave to do is done before the next turn."""
    taken = seconds(lambda: [_append(client, size) for _ in range(_APPENDS)]) / _APPENDS
    sender.call("team/flush", timeout=3600)
    client.call("lessons")
    return taken


def _append(client: Client, size: int = 1) -> None:
    texts = (f"reply {next(_ids)} " * 80 for _ in range(size))
    client.append("live", [{"type": "assistant/message", "data": {"text": text}} for text in texts])


def _copy_into_one_project(source: Client, target: Client, project: Path) -> tuple[int, int]:
    """Returns the number of events, and their size as JSON."""
    page, size = {"position": 0, "more": True}, 0
    while page["more"]:
        page = source.call("events", after=page["position"], limit=2000)
        for session, logged in groupby(page["events"], lambda event: event["session"]):
            events = [{key: event[key] for key in ("id", "type", "time", "data")} for event in logged]
            for event in events:
                if event["type"] == "session/start":
                    event["data"] = {"cwd": str(project)}
            size += len(json.dumps(events, ensure_ascii=False).encode())
            target.append(session, events)
    return target.call("status")["position"], size


def _size(folder: Path, pattern: str) -> int:
    return sum(file.stat().st_size for file in folder.rglob(pattern))


@contextmanager
def _server(folder: Path) -> Iterator[tuple[str, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["nats-server", "-js", "-a", "127.0.0.1", "-p", str(port), "-sd", folder / "store", "-l", folder / "log"]
    with subprocess.Popen(command) as server:
        try:
            while not (folder / "log").exists() or "Server is ready" not in (folder / "log").read_text():
                assert server.poll() is None
                time.sleep(0.05)
            yield f"nats://127.0.0.1:{port}", psutil.Process(server.pid)
        finally:
            server.terminate()
