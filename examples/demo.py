"""Streams a small session to a real daemon in a throwaway folder, then queries it."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from forge.events.client import Client


def forge_cli(*words: str) -> None:
    print(f"\n$ forge-cli {' '.join(words)}", flush=True)
    subprocess.run([sys.executable, "-m", "forge.cli", *words], check=True)


with tempfile.TemporaryDirectory() as folder:
    # With a HOME of its own, the daemon sees none of your transcripts.
    os.environ.clear()
    os.environ.update(HOME=folder, FORGE_HOME=f"{folder}/forge", LANG="C.UTF-8")
    os.chdir(folder)
    try:
        with Client() as forge:
            for line in Path(__file__).with_name("session.jsonl").read_text(encoding="utf-8").splitlines():
                reply = forge.append("demo", [json.loads(line)])
        print(f"Streamed {reply['position']} events to {forge.home.socket}")
        forge_cli("signals")
        forge_cli("marks")
        forge_cli("tasks")
        forge_cli("extract", "1")
    finally:
        # This prints nothing, so the daemon also stops when the reader has gone, as with `| head`.
        subprocess.run([sys.executable, "-m", "forge.cli", "daemon", "stop"], stdout=subprocess.DEVNULL, check=True)
