"""`setup`: carries out the plan, with backups."""

import shutil
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from forge.actions import hosts
from forge.actions.files import file_errors, read_if_there, remove_if_empty, replacing
from forge.actions.setup import plan, service
from forge.actions.setup.plan import Change, Link
from forge.config.errors import ForgeError
from forge.config.paths import HOSTS, Home, host_folders, moved_folders, skill_folders
from forge.events.client.shapes import Json
from forge.events.client.sync import running, stop

_NEXT_STEPS = {
    "codex": "Codex runs only hooks that you trust: start it, enter /hooks, and trust the ones that name forge.",
    "gemini": "Gemini CLI loads hooks and MCP servers only in folders that you have told it to trust.",
}


def setup(named: list[str], with_service: bool, dry_run: bool, remove: bool) -> Json:
    chosen = list(dict.fromkeys(named)) or (list(HOSTS) if remove else hosts.installed())
    if not chosen and not with_service:
        next_action = f"Name the ones to prepare for: {', '.join(HOSTS)}."
        raise ForgeError("no_hosts", "found none of Claude Code, Codex, Gemini CLI and DSH", next_action)
    links = [link for host in chosen for link in plan.host_links(host)]
    if remove:
        links = _without_shared(links, chosen)
    if with_service or (remove and not named):
        links.append(plan.service_link())
    changes = plan.changes(links, wanted=not remove)
    changed_hosts = {link.host for change in changes.values() for link in change.links}

    notes: list[str | None] = [] if remove else [note for host, note in _NEXT_STEPS.items() if host in changed_hosts]
    backups: dict[Path, Path] = {}
    if not dry_run:
        if remove and "service" in changed_hosts:
            notes.append(service.switch(on=False))
        backups = _write(changes, remove)
        if with_service and not remove and "service" in changed_hosts:
            if connection := running(Home()):
                stop(Home(), connection)  # The unit's daemon takes its place.
            notes.append(service.switch(on=True))
    return {
        "hosts": chosen,
        "removed": remove,
        "dryRun": dry_run,
        "changes": [
            {
                "host": change.links[0].host,
                "parts": [link.part for link in change.links],
                "path": str(change.links[0].path),
                "backup": str(backups[path]) if path in backups else None,
            }
            for path, change in changes.items()
        ],
        "notes": list(filter(None, notes)),
    }


def _without_shared(links: list[Link], leaving: list[str]) -> list[Link]:
    """A skill stays while a host that reads the same folder is still set up."""
    needed: set[Path] = set()
    for host in set(HOSTS) - set(leaving):
        with suppress(ForgeError):
            needed.update(link.path.resolve() for link in plan.host_links(host) if plan.is_linked(host))
    return [link for link in links if link.path.resolve() not in needed]


def _write(changes: dict[Path, Change], remove: bool) -> dict[Path, Path]:
    # A file that holds nothing now, and that has no backup from before forge, was made by forge.
    emptied = [
        path
        for path, change in changes.items()
        if remove and (not change.after.strip() or (change.after.strip() == b"{}" and not _backups_of(path)))
    ]
    backups = {}
    with replacing({path: change.after for path, change in changes.items() if path not in emptied}), file_errors():
        for path, change in changes.items():
            if change.before is not None and not (path in emptied and change.before == _as_installed(change)):
                stamp = f"{path.name}.forge-backup-{datetime.now():%Y%m%d-%H%M%S}"
                names = (path.with_name(stamp + f"-{number}" * (number > 1)) for number in count(1))
                backups[path] = Path(shutil.copy2(path, next(name for name in names if not name.exists())))
        _require_unchanged(changes, backups)
        for path in emptied:
            path.unlink()
            for link in changes[path].links:
                _remove_empty_folders(link.path)
    return backups


def _require_unchanged(changes: dict[Path, Change], backups: dict[Path, Path]) -> None:
    """Hosts rewrite their files as they run and share no lock, so look again just before the files are replaced."""
    for path, change in changes.items():
        if read_if_there(path) != change.before:
            for backup in backups.values():
                backup.unlink()
            message = f"another program changed {path} meanwhile"
            raise ForgeError("bad_host_settings", message, "Run the command again. Nothing was changed.")


def _remove_empty_folders(file: Path) -> None:
    """An empty folder would make its host count as installed. One that a variable names may have to exist."""
    tops = [*map(Path, host_folders().values()), *(Path(folder).parent for folder in skill_folders().values())]
    for folder in file.parents:
        if any(map(folder.is_relative_to, tops)) and str(folder) not in moved_folders().values():
            remove_if_empty(folder)


def _as_installed(change: Change) -> bytes:
    text = ""
    for link in change.links:
        text = link.edit(text, True)
    return text.encode()


def _backups_of(path: Path) -> list[Path]:
    return [each for each in path.parent.iterdir() if each.name.startswith(f"{path.name}.forge-backup-")]
