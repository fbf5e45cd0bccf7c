"""MCP tools, as a host's client sees them, on the largest session."""

import json
import statistics
import subprocess
import time

from bench.programs import Programs, row, seconds

_CALLS = {
    "skill_signals": {},
    "skill_marks": {},
    "tasks": {},
    "skill_tools": {},
    "brief": {},
    "search": {"query": "timeout", "all": True},
    "lessons": {"all": True},
    "candidates": {"all": True},
    "draft": {"turns": [1]},
    "skill_stats": {},
    "skill_extract": {"startTurn": 1, "endTurn": 999},
    "skill_commit": {"name": "bench-mcp", "description": "d", "body": "Advice.\n" * 100, "turns": [1]},
}


def run(programs: Programs) -> None:
    programs.forge("import")
    largest = max(programs.forge("sessions", "--all")["sessions"], key=lambda session: session["toolCalls"])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    started = time.perf_counter()
    with subprocess.Popen([programs.forge_cli, "mcp"], env=programs.env, cwd=programs.home, **pipes) as server:

        def ask(method: str, **params: object) -> None:
            print(
                json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}),
                file=server.stdin,
                flush=True,
            )
            assert not json.loads(server.stdout.readline())["result"].get("isError")

        ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo={"name": "bench", "version": "1"})
        row("MCP server start", f"{(time.perf_counter() - started) * 1000:.0f} ms")
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=server.stdin, flush=True)
        for name, arguments in _CALLS.items():
            call = {"name": name, "arguments": arguments, "_meta": {"threadId": largest["id"]}}
            times = [seconds(lambda call=call: ask("tools/call", **call)) for _ in range(21)]
            row(f"MCP {name}", f"{statistics.median(times) * 1000:.1f} ms")
