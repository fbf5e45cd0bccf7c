"""Every MCP tool, as a host's client sees it. It uses the plan and the run that the commands left."""

import json
import subprocess
from functools import partial

from bench.programs import Programs, median_seconds, seconds

_CALLS = {
    "search": {"query": "timeout", "all": True},
    "lessons": {"all": True},
    "habits": {"all": True},
    "candidates": {"all": True},
    "draft": {"turns": [1]},
    "skill_extract": {"startTurn": 1, "endTurn": 999},
    "skill_commit": {"name": "bench-mcp", "description": "d", "body": "Advice.\n" * 100, "turns": [1]},
    "plan": {"action": "snapshot"},
    "workflow": {"action": "check"},
    "locate": {"query": "where is the json decoder", "cwd": json.__path__[0]},
    "consult_send": {"message": "Why?"},
}


def timed(programs: Programs, session: dict) -> dict[str, float]:
    programs.forge("workflow", "trust")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([programs.forge_cli, "mcp"], env=programs.env, cwd=programs.home, **pipes) as server:

        def send(method: str, **more: object) -> None:
            print(json.dumps({"jsonrpc": "2.0", "method": method, **more}), file=server.stdin, flush=True)

        def ask(method: str, **params: object) -> dict:
            send(method, id=1, params=params)
            result = json.loads(server.stdout.readline())["result"]
            assert not result.get("isError"), result
            return result

        client = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
        times = {"MCP start": seconds(partial(ask, "initialize", **client))}
        send("notifications/initialized")
        for name in (tool["name"] for tool in ask("tools/list")["tools"]):
            if name == "keep":  # It waits for a person's consent. Its command is timed.
                continue
            call = {"name": name, "arguments": _CALLS.get(name, {}), "_meta": {"threadId": session["id"]}}
            times[f"MCP {name}"] = median_seconds(partial(ask, "tools/call", **call), 11)
    return times
