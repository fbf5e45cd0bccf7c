"""What forge adds to a question for an expert, with `cat` as the expert: the checks, the queue and the record."""

import json
import subprocess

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

    with subprocess.Popen([programs.forge_cli, "mcp"], stdin=subprocess.PIPE, **place) as server:

        def ask(method: str, **params: object) -> None:
            print(
                json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}),
                file=server.stdin,
                flush=True,
            )
            assert not json.loads(server.stdout.readline())["result"].get("isError")

        ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo={"name": "bench", "version": "1"})
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=server.stdin, flush=True)
        for size, text in _QUESTIONS.items():
            took = median_seconds(
                lambda text=text: ask("tools/call", name="consult_send", arguments={"message": text}), 11
            )
            row(f"MCP consult_send, {size}", f"{took * 1000:.1f} ms")
