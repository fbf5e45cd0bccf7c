"""Works out which session is calling. Each host says it differently, and some do not say it at all."""

import re
import time
from collections.abc import Iterable, Mapping
from typing import Any

from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.config.hosts import HOSTS
from forge.config.paths import host_sessions
from forge.events.client.shapes import Json

_LAG_SECONDS = 2  # how long a host may take to write the call to its transcript


def host_of(client_name: str) -> str | None:
    """Hosts introduce themselves with names such as `NAME-code` and `NAME-cli-mcp-client`."""
    owners = {word: name for name, host in HOSTS.items() for word in (name, *host.mcp_client_words)}
    return next((owners[word] for word in re.findall("[a-z]+", client_name.lower()) if word in owners), None)


def calling_session(
    workspace: Workspace, host: str | None, tool: str, arguments: Json, meta: Mapping[str, Any], wait: bool
) -> str | None:
    if session := _first(meta, (each.mcp_session_key for each in HOSTS.values())):
        return session
    call = _first(meta, (each.mcp_call_key for each in HOSTS.values()))
    # A server's variable goes stale when the session is cleared, so it counts last, and only for a call without an id.
    named = [] if call else host_sessions(host)
    inherited = named[0] if len(named) == 1 else None
    may_come = call or (host and not HOSTS[host].mcp_call_key)  # Other clients write no transcript that forge reads.
    deadline = time.monotonic() + (_LAG_SECONDS if wait and may_come else 0)
    clues = {"call": call, "host": host, "tool": tool, "arguments": arguments}
    while True:
        last = time.monotonic() >= deadline
        alone = last and not (call or named)
        found = workspace.ask("caller", **clues, alone=alone)["session"]
        if found or last:
            return found or inherited
        time.sleep(0.05)


def _first(meta: Mapping[str, Any], keys: Iterable[str | None]) -> str | None:
    return next((str(meta[key]) for key in keys if key and meta.get(key)), None)


def ask_for_id(workspace: Workspace) -> ForgeError:
    recent = workspace.ask("sessions", limit=5, own=True)["sessions"]
    listed = "; ".join(f"{each['id']} ({each['host']}, titled {each['title']!r})" for each in recent) or "none"
    next_action = f"Call again with `session` set to your session's id. This project's latest: {listed}."
    return ForgeError("ambiguous_session", "forge cannot tell which session is calling", next_action)
