"""Which files `setup` changes, and to what. Nothing is written here."""

import json
import os
from collections.abc import Callable
from functools import partial
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from tomlkit.exceptions import TOMLKitError

from forge.actions.files import read_if_there
from forge.actions.setup import edits, launchers, service
from forge.config.errors import ForgeError
from forge.config.hosts import HOSTS
from forge.config.hosts.facts import Edit, Hooks, OwnFile, Rows, Server
from forge.config.paths import OWN_SKILL, expanded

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
    skill = partial(edits.whole_file, (launchers.INSTALLED / "SKILL.md").read_text(encoding="utf-8"), "skill_commit")
    links = [Link(host, edit.part, path_of(edit), _editor(host, edit)) for edit in HOSTS[host].setup]
    return [*links, Link(host, "skill", Path(expanded(HOSTS[host].skills), OWN_SKILL, "SKILL.md"), skill)]


def path_of(edit: Edit) -> Path:
    paths = [Path(expanded(path)) for path in edit.paths]
    return next(filter(os.path.exists, paths), paths[0])


def _editor(host: str, edit: Edit) -> Callable[[str, bool], str]:
    match edit:
        case Hooks():
            return partial(edits.hooks, host, edit)
        case Server():
            return partial(edits.toml_server if edit.paths[0].endswith(".toml") else edits.json_server, edit)
        case Rows():
            return partial(edits.rows, launchers.filled(edit.item, host))
        case OwnFile(content=str(name)):
            content = resources.files(f"forge.events.hosts.{host}").joinpath(name).read_text(encoding="utf-8")
        case OwnFile():
            content = json.dumps(edit.content, indent=2) + "\n"
    return partial(edits.whole_file, launchers.filled_text(content, host), launchers.HOOK_SCRIPT)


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
