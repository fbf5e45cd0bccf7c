"""From a line being written to its being in a query's answer."""

import json
import random
import statistics
import time

from bench.programs import Programs, row
from forge.events.client import Client, ForgeError

_LINES = 300


def run(programs: Programs) -> None:
    path = programs.home / ".claude/projects/-work-live/live.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    programs.forge("import")
    delays = []
    with Client(programs.forge_home, start=False) as client, path.open("w") as file:
        for number in range(1, _LINES + 1):
            time.sleep(random.uniform(0, 0.03))
            record = {"type": "user", "uuid": f"u{number}", "sessionId": "live", "message": {"content": "go on"}}
            print(json.dumps(record), file=file, flush=True)
            written = time.perf_counter()
            while _turns(client) < number:
                time.sleep(0.002)
            delays.append(time.perf_counter() - written)
    path.unlink()
    row(
        "Line written to queryable, p99",
        f"{statistics.quantiles(delays, n=100)[98] * 1000:.0f} ms",
        goal="under 100 ms",
    )


def _turns(client: Client) -> int:
    try:
        return client.call("signals", session="live", limit=1)["stats"]["totalTurns"]
    except ForgeError as error:
        if error.code != "session_not_found":
            raise
        return 0
