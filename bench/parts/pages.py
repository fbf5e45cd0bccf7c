"""The dashboard's pages, from the request to the last byte: on the corpus, and on a session of 2,000 turns."""

import json
import random
import statistics
import subprocess
import time
from urllib.parse import urlencode
from urllib.request import urlopen

from bench.programs import Programs, median_seconds, row
from examples import shop
from forge.events.client import Client

_ROUNDS = 15
_LONG_TURNS = 2000


def run(programs: Programs) -> None:
    programs.forge("import")
    pages = _pages(programs)
    started = time.perf_counter()
    command = [programs.forge_cli, "ui", "--no-open", "--json"]
    with subprocess.Popen(command, env=programs.env, cwd=programs.home, stdout=subprocess.PIPE) as server:
        try:
            site, token = json.loads(server.stdout.readline())["url"].split("/?token=")
            row("dashboard start", f"{(time.perf_counter() - started) * 1000:.0f} ms")

            def millis(path: str, **params: object) -> float:
                address = f"{site}{path}?{urlencode(params | {'scope': 'all', 'token': token})}"
                return median_seconds(lambda: urlopen(address).read(), _ROUNDS) * 1000

            times = {name: millis(path, **params) for name, (path, params) in pages.items()}
            for name, taken in times.items():
                row(f"page: {name}", f"{taken:.0f} ms", goal="under 100 ms")
            row("page: the median of those", f"{statistics.median(times.values()):.0f} ms")
            row("asking whether a page changed", f"{millis('/revision'):.1f} ms")
            with Client(programs.forge_home, start=False) as client:
                story = shop.Story(random.Random(1), str(programs.home), "A long session")
                story.work(_LONG_TURNS)
                # A session that was followed live is stored in many small blocks, which is the slower case.
                for start in range(0, len(story.events), 3):
                    client.append(story.id, story.events[start : start + 3])
            usual = times["the largest session"]
            for turn in (1, _LONG_TURNS):
                taken = millis("/session", id=story.id, turn=turn)
                name = f"page: turn {turn:,} of {_LONG_TURNS:,} (the largest)"
                row(name, f"{taken:.0f} ms", f"{usual:.0f} ms", taken / usual, "usable")
        finally:
            server.terminate()


def _pages(programs: Programs) -> dict[str, tuple[str, dict]]:
    largest = max(programs.forge("sessions", "--all")["sessions"], key=lambda session: session["toolCalls"])
    turns = programs.forge("signals", "--session", largest["id"], "--limit", 10_000)["turns"]
    busiest = max(turns, key=lambda turn: turn["toolCalls"])["turn"]
    pages = {
        "overview": ("/", {}),
        "inbox": ("/inbox", {}),
        "sessions": ("/sessions", {}),
        "search for a common word": ("/sessions", {"q": "error"}),
        "the largest session": ("/session", {"id": largest["id"]}),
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
        pages.setdefault("a skill", ("/skill", {"name": name}))
    for candidate in programs.forge("candidates", "--all", "--limit", 5)["candidates"]:
        tool = programs.forge("draft", candidate["id"], "--all", "--commit")["tool"]
        programs.forge("tools", tool, "--status", "forged")
        pages.setdefault("draft of a candidate", ("/draft", {"id": candidate["id"]}))
        pages.setdefault("a ledger entry", ("/tool", {"name": tool}))
    return pages
