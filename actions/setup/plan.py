"""Which files `setup` changes, and to what. Nothing is written here."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tomlkit.exceptions import TOMLKitError

from forge.actions.files import read_if_there
from forge.actions.setup import edits, launchers, service
from forge.config.errors import ForgeError
from forge.config.paths import OWN_SKILL, host_folders, skill_folders

_BOM = "\ufeff"


class Link(NamedTuple):
    """One thing that connects a host to forge."""

    host: str
    part: str
    path: Path
    edit: Callable[[str, bool], str]


class Change(NamedTuple):
    links: list[Link]
    before: bytes | None
    after: bytes


def host_links(host: str) -> list[Link]:
    folder, hooks = Path(host_folders()[host]), partial(edits.hooks, host)
    # Without CLAUDE_CONFIG_DIR, this file is beside the folder rather than in it.
    claude_state = (folder if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json"
    settings: dict[str, list[tuple[str, Path, Callable[[str, bool], str]]]] = {
        "claude": [("hooks", folder / "settings.json", hooks), ("MCP server", claude_state, edits.json_server)],
        "codex": [("hooks", folder / "hooks.json", hooks), ("MCP server", folder / "config.toml", edits.toml_server)],
        "gemini": [
            ("hooks", folder / "settings.json", hooks),
            ("MCP server", folder / "settings.json", edits.json_server),
        ],
        "dsh": [("plugin and MCP server", folder / "cordis.patch.yml", edits.dsh_rows)],
    }
    skill: Callable[[str, bool], str] = partial(
        edits.whole_file, (launchers.INSTALLED / "SKILL.md").read_text(encoding="utf-8"), "skill_commit"
    )
    return [
        Link(host, *each)
        for each in (*settings[host], ("skill", Path(skill_folders()[host], OWN_SKILL, "SKILL.md"), skill))
    ]


def service_link() -> Link:
    path, content = service.unit()
    return Link("service", "unit", path, partial(edits.whole_file, content, service.MARK))


def changes(links: list[Link], wanted: bool) -> dict[Path, Change]:
    """By real path. Refuses if any file cannot be parsed, so that all are changed or none."""
    found: dict[Path, Change] = {}
    for link in links:
        path = link.path.resolve()
        if path not in found:
            before = read_if_there(path)
            found[path] = Change([], before, before or b"")
        change = found[path]
        # Whatever else is wrong with such a file, there is nothing to take out of it.
        if not wanted and b"forge" not in change.after.replace(b"\0", b""):
            continue
        try:
            text = change.after.decode()
            edited = _BOM * text.startswith(_BOM) + link.edit(text.removeprefix(_BOM), wanted)
        except (ValueError, TOMLKitError, RecursionError) as error:
            message = f"cannot change {link.path}: {error}"
            raise ForgeError("bad_host_settings", message, "Correct it, and run the command again.") from None
        if edited != text:
            found[path] = Change([*change.links, link], change.before, edited.encode())
    return {path: change for path, change in found.items() if change.links}


def is_linked(host: str) -> bool:
    """Whether the host's own settings name forge. Its skill folder may be shared, so that does not tell."""
    return bool(changes([link for link in host_links(host) if link.part != "skill"], wanted=False))
