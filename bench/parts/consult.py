"""What forge adds to a question for an expert, with `cat` as the expert: the checks, the queue and the record."""

import statistics
import subprocess
import time

import anyio
from mcp import Client, StdioServerParameters

from bench.programs import Programs, median_seconds, row

_QUESTIONS = {"100 B": "Why does the cache miss so often? " * 3, "100 KB": "Why does the cache miss so often?\n" * 3000}


def run(programs: Programs) -> None:
    programs.daemon()
    env = programs.env | {"FORGE_CONSULT_COMMAND": "cat", "CODEX_THREAD_ID": "bench"}
    place = {"env": env, "cwd": programs.home, "stdout": subprocess.PIPE, "text": True}

    def command(*words: str, stdin: str = "") -> float:
        line = [programs.forge_cli, *words, "--json"]
        return median_seconds(lambda: subprocess.run(line, input=stdin, check=True, **place), 11)

    query = command("sessions", "--limit", "1")
    timed = {f"send, {size}": command("consult", "send", stdin=text) for size, text in _QUESTIONS.items()}
    for name, took in (timed | {"calls": command("consult", "calls")}).items():
        row(f"consult {name}, against `sessions`", f"{took * 1000:.0f} ms", f"{query * 1000:.0f} ms", took / query)

    anyio.run(
        _through_mcp, StdioServerParameters(command=str(programs.forge_cli), args=["mcp"], env=env, cwd=programs.home)
    )


async def _through_mcp(server: StdioServerParameters) -> None:
    async with Client(server) as client:
        for size, text in _QUESTIONS.items():
            times = []
            for _ in range(11):
                started = time.perf_counter()
                assert not (await client.call_tool("consult_send", {"message": text})).is_error
                times.append(time.perf_counter() - started)
            row(f"MCP consult_send, {size}", f"{statistics.median(times) * 1000:.1f} ms")
