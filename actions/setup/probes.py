"""Proves that the links which `setup` made work, by running what the hosts would run."""

import json
import tomllib
from pathlib import Path
from typing import Any

import anyio

from forge.actions.files import read_if_there
from forge.actions.runner import Bounds, run
from forge.actions.setup import edits, launchers, plan
from forge.actions.setup.jsonc import Document
from forge.config.hosts import HOSTS
from forge.config.hosts.facts import LISTS_FORGE, OMITS_FORGE, PLAIN_SERVER, Hooks, Switch, Trust
from forge.config.paths import expanded
from forge.events.hosts.hooks import PROBE


def stale_parts(host: str) -> list[str]:
    """What `setup` would change: parts that are missing, or that name another installation."""
    return [link.part for change in plan.changes(plan.host_links(host), True).values() for link in change.links]


def switched_off(host: str) -> list[str]:
    """The user's settings that stop the host from using links that are in place."""
    return [f"`{switch.key}` in {expanded(switch.path)}" for switch in HOSTS[host].switches if _is_off(switch)]


def _is_off(switch: Switch) -> bool:
    value = _setting(Path(expanded(switch.path)), switch.key)
    if isinstance(value, list) and value:
        return switch.off == (LISTS_FORGE if "forge" in value else OMITS_FORGE)
    return value is switch.off


def _setting(path: Path, dotted_key: str) -> Any:
    text = (read_if_there(path) or b"").decode("utf-8-sig")
    value: Any = tomllib.loads(text) if path.suffix == ".toml" else Document(text).value()
    for key in dotted_key.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def hook_problem(host: str) -> str | None:
    ran = run(["/bin/sh", "-c", launchers.hook_line(host)], Bounds(5), json.dumps({"hook_event_name": PROBE}).encode())
    output = ran.reason or ran.output
    return None if PROBE in output else f"the hook did not reach the daemon {output.strip()[:200]}".rstrip()


def untrusted_hooks(host: str, trust: Trust) -> list[str]:
    """The events whose hook has no record of trust. Only the host can tell whether a record is still current."""
    state = _setting(Path(expanded(trust.path)), trust.key)
    trusted = {key.replace("_", "").lower() for key in state} if isinstance(state, dict) else set()
    file = next(plan.path_of(edit) for edit in HOSTS[host].setup if isinstance(edit, Hooks))
    return [
        event
        for event, groups in _setting(file, "hooks").items()
        if isinstance(groups, list)
        for place, group in enumerate(groups)
        if any(map(launchers.is_our_hook, edits.hooks_of(group)))
        and not any(f"{file.name}:{event.lower()}:{place}:" in key for key in trusted)
    ]


def mcp_tools() -> list[str]:
    """Start the MCP server as a host would, and list its tools. Raises whatever went wrong."""
    from mcp import ClientSession, StdioServerParameters
    from mcp.client.stdio import stdio_client

    async def ask() -> list[str]:
        with anyio.fail_after(30):
            server = StdioServerParameters.model_validate(launchers.filled(PLAIN_SERVER))
            async with stdio_client(server) as streams, ClientSession(*streams) as session:
                await session.initialize()
                return [tool.name for tool in (await session.list_tools()).tools]

    return anyio.run(ask)
