"""A hook and an append while the daemon has heavy work to do."""

import json
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.programs import Programs, row, seconds
from forge.config import install
from forge.events.client import Client

_SECONDS = 8


def run(programs: Programs) -> None:
    programs.forge("import")
    session = programs.largest_session()["id"]
    payload = json.dumps({"hook_event_name": "PostToolUse", "session_id": session, "tool_name": "Bash"}).encode()
    line = [sys.executable, "-I", "-S", Path(install.__file__).with_name("hook.py"), "claude", programs.forge_home]
    hook = partial(subprocess.run, line, input=payload, env=programs.env, capture_output=True, check=True)
    with Client(programs.forge_home, start=False) as client, Client(programs.forge_home, start=False) as other:
        append = partial(client.append, "busy", [{"type": "assistant/message", "data": {"text": "x" * 1000}}])
        loads = {
            "nothing else": partial(time.sleep, 0.1),
            "an import": partial(other.call, "import", again=True),
            "a rebuild": partial(other.call, "rebuild"),
            "heavy searches": partial(other.call, "search", query="the", all=True, limit=500),
        }
        for name, load in loads.items():
            for what, times in zip(("Hook", "Append"), _during(load, hook, append), strict=True):
                middle, slow = statistics.median(times) * 1000, statistics.quantiles(times, n=20)[-1] * 1000
                row(f"{what} during {name}, median and p95", f"{middle:.1f} ms", f"{slow:.1f} ms")


def _during(load: Callable[[], object], *probes: Callable[[], object]) -> list[tuple[float, ...]]:
    def keep_busy() -> None:
        deadline = time.monotonic() + _SECONDS
        while time.monotonic() < deadline:
            load()

    (busy := threading.Thread(target=keep_busy)).start()
    rounds = []
    while busy.is_alive():
        rounds.append([seconds(probe) for probe in probes])
        time.sleep(0.02)
    return list(zip(*rounds, strict=True))
