"""Proves that the links which `setup` made work, by running what the hosts would run."""

import json
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anyio

from forge.actions.runner import Bounds, run
from forge.actions.setup import edits, launchers, plan
from forge.actions.setup.jsonc import Document
from forge.config.paths import host_folders
from forge.events.hosts.hook_payloads import PROBE

# For each host, its settings file, and the keys there with the values that switch a link off.
_SWITCHES: dict[str, tuple[str, dict[str, Callable[[Any], bool]]]] = {
    "claude": ("settings.json", {"disableAllHooks": lambda value: value is True}),
    "codex": (
        "config.toml",
        dict.fromkeys(("mcp_servers.forge.enabled", "features.hooks"), lambda value: value is False),
    ),
    "gemini": (
        "settings.json",
        {
            "hooksConfig.enabled": lambda value: value is False,
            "mcp.excluded": lambda names: isinstance(names, list) and "forge" in names,
            "mcp.allowed": lambda names: isinstance(names, list) and bool(names) and "forge" not in names,
        },
    ),
}


def stale_parts(host: str) -> list[str]:
    """What `setup` would change: parts that are missing, or that name another installation."""
    return [link.part for change in plan.changes(plan.host_links(host), True).values() for link in change.links]


def switched_off(host: str) -> list[str]:
    """The user's settings that stop the host from using links that are in place."""
    if host not in _SWITCHES:
        return []
    name, switches = _SWITCHES[host]
    path = Path(host_folders()[host], name)
    settings = _settings(path)
    return [f"`{key}` in {path}" for key, is_off in switches.items() if is_off(_at(settings, key))]


def _settings(path: Path) -> Any:
    text = path.read_text(encoding="utf-8-sig")
    return tomllib.loads(text) if path.suffix == ".toml" else Document(text).value()


def _at(settings: Any, dotted_key: str) -> Any:
    for key in dotted_key.split("."):
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def hook_problem(host: str) -> str | None:
    ran = run(["/bin/sh", "-c", launchers.hook_line(host)], Bounds(5), json.dumps({"hook_event_name": PROBE}).encode())
    output = ran.reason or ran.output
    return None if PROBE in output else f"the hook did not reach the daemon {output.strip()[:200]}".rstrip()


def untrusted_codex_hooks() -> list[str]:
    """The events whose hook has no record of trust. Only Codex can tell whether a record is still current."""
    folder = Path(host_folders()["codex"])
    state = _at(_settings(folder / "config.toml"), "hooks.state")
    trusted = {key.replace("_", "").lower() for key in state} if isinstance(state, dict) else set()
    hooks = _settings(folder / "hooks.json")["hooks"]
    return [
        event
        for event, groups in hooks.items()
        if isinstance(groups, list)
        for place, group in enumerate(groups)
        if any(map(launchers.is_our_hook, edits.hooks_of(group)))
        and not any(f"hooks.json:{event.lower()}:{place}:" in key for key in trusted)
    ]


def mcp_tools() -> list[str]:
    """Start the MCP server as a host would, and list its tools. Raises whatever went wrong."""
    from mcp import ClientSession, StdioServerParameters
    from mcp.client.stdio import stdio_client

    async def ask() -> list[str]:
        with anyio.fail_after(30):
            server = StdioServerParameters.model_validate(launchers.mcp_server())
            async with stdio_client(server) as streams, ClientSession(*streams) as session:
                await session.initialize()
                return [tool.name for tool in (await session.list_tools()).tools]

    return anyio.run(ask)
