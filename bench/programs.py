"""Runs forge and agentsview on a throwaway HOME."""

import json
import os
import shutil
import statistics
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil


class Programs:
    def __init__(self, forge_cli: Path, home: Path, earlier_cli: Path | None = None, folder: str = "forge") -> None:
        self.forge_cli, self.earlier_cli, self.home, self.forge_home = forge_cli, earlier_cli, home, home / folder
        self.env = {
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "HOME": str(home),
            "FORGE_HOME": str(self.forge_home),
            "AGENTSVIEW_TELEMETRY_ENABLED": "0",
            "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1",
        }

    def run(self, *command: object, **variables: str) -> bytes:
        words = list(map(str, command))
        return subprocess.run(words, env=self.env | variables, cwd=self.home, capture_output=True, check=True).stdout

    def forge(self, *words: object) -> dict:
        return json.loads(self.run(self.forge_cli, *words, "--json"))

    def largest_session(self) -> dict:
        return max(self.forge("sessions", "--all")["sessions"], key=lambda session: session["toolCalls"])

    def sync_agentsview(self) -> None:
        self.run("agentsview", "sync", AGENTSVIEW_NO_DAEMON="1")

    def daemon(self) -> psutil.Process:
        return psutil.Process(self.forge("daemon", "start")["pid"])

    def reset(self) -> None:
        self.forge("daemon", "stop")
        for folder in (self.forge_home, self.home / ".agentsview"):
            shutil.rmtree(folder, ignore_errors=True)

    def __enter__(self) -> "Programs":
        return self

    def __exit__(self, *_: object) -> None:
        self.reset()


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(work: Callable[[], object], times: int) -> float:
    return statistics.median(seconds(work) for _ in range(times))


def peak_memory(programs: Programs, work: Callable[[], object]) -> float:
    """The peak of the summed resident sizes of the processes that run on this HOME."""
    running = threading.Thread(target=work)
    others = set(psutil.pids())
    running.start()
    peak = 0
    while running.is_alive():
        total = 0
        for pid in set(psutil.pids()) - others:
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                total += process.memory_info().rss * (process.environ().get("HOME") == str(programs.home))
        peak = max(peak, total)
        running.join(0.02)
    return peak / 1e6


def row(name: str, ours: str, theirs: str = "", ratio: float | None = None, goal: str = "") -> None:
    print(f"{name:44}{ours:>12}{theirs:>12}{'' if ratio is None else f'{ratio:.2f}x':>8}  {goal}", flush=True)
