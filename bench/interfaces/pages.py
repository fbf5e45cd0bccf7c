"""The dashboard's pages, from the request to the last byte."""

import json
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import median
from urllib.parse import urlencode
from urllib.request import urlopen

from bench.programs import Programs, seconds
from forge.events.client import Client


def timed(programs: Programs, session: dict) -> dict[str, float]:
    pages = _pages(programs, session)
    with served(programs) as seconds_for:
        return {f"page: {name}": seconds_for(path, **params) for name, (path, params) in pages.items()}


@contextmanager
def served(programs: Programs) -> Iterator[Callable[..., float]]:
    command = [programs.forge_cli, "ui", "--no-open", "--json"]
    with subprocess.Popen(command, env=programs.env, cwd=programs.home, stdout=subprocess.PIPE) as server:
        try:
            site, token = json.loads(server.stdout.readline())["url"].split("/?token=")

            def after_an_event(address: str) -> float:
                """While the log stands still, the daemon would answer from the groups that it has just made."""
                with Client(programs.forge_home) as client:
                    client.append("bench-pages", [{"type": "session/title", "data": {"title": "Timing"}}])
                    client.call("skills/use")  # waits for the indexes
                return seconds(lambda: urlopen(address).read())

            def seconds_for(path: str, **params: object) -> float:
                address = f"{site}{path}?{urlencode(params | {'scope': 'all', 'token': token})}"
                return median(after_an_event(address) for _ in range(11))

            yield seconds_for
        finally:
            server.terminate()


def _pages(programs: Programs, largest: dict) -> dict[str, tuple[str, dict]]:
    turns = programs.forge("signals", "--session", largest["id"], "--limit", 10_000)["turns"]
    busiest = max(turns, key=lambda turn: turn["toolCalls"])["turn"]
    pages = {
        "overview": ("/", {}),
        "inbox": ("/inbox", {}),
        "advice": ("/advice", {}),
        "usage": ("/usage", {}),
        "sessions": ("/sessions", {}),
        "sessions that edited a file": ("/sessions", {"file": "README.md"}),
        "search for a common word": ("/sessions", {"q": "error"}),
        "the largest session": ("/session", {"id": largest["id"]}),
        "its brief": ("/session", {"id": largest["id"], "brief": 1}),
        "its busiest turn": ("/session", {"id": largest["id"], "turn": busiest}),
        "draft of that turn": ("/draft", {"session": largest["id"], "turn": busiest}),
        "skills": ("/skills", {}),
        "ledger": ("/ledger", {}),
        "status": ("/status", {}),
    }
    # Generated transcripts may have neither lessons nor candidates.
    for lesson in programs.forge("lessons", "--all", "--limit", 5)["lessons"]:
        name = programs.forge("draft", lesson["id"], "--all", "--commit", "--scope", "user")["name"]
        pages.setdefault("draft of a lesson", ("/draft", {"id": lesson["id"]}))
        pages.setdefault("keeping a lesson", ("/keep", {"id": lesson["id"], "kind": "lesson"}))
        pages.setdefault("a skill", ("/skill", {"name": name}))
    for candidate in programs.forge("candidates", "--all", "--limit", 5)["candidates"]:
        kept = programs.forge("draft", candidate["id"], "--all", "--commit", "--scope", "project")
        pages.setdefault("draft of a candidate", ("/draft", {"id": candidate["id"]}))
        pages.setdefault("a ledger entry", ("/tool", {"name": kept["tool"], "project": kept["project"]}))
    return pages
