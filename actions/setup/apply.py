"""`setup`: carries out the plan. A host whose files cannot be changed does not hold up the others."""

import hashlib
import os
import re
import shutil
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import NotRequired, TypedDict

from tomlkit.exceptions import TOMLKitError

from forge.actions import hosts
from forge.actions.files import file_errors, read_if_there, remove_if_empty, replacing
from forge.actions.setup import plan, service
from forge.actions.setup.plan import Change, Link
from forge.config.errors import ForgeError
from forge.config.hosts import HOSTS, titles
from forge.config.paths import Home, expanded, moved_folders, skill_folders
from forge.events.client.sync import running, stop

_RELEASED_SKILLS = ("1952b14b625afc01",)  # how the SHA-256 of each earlier release's SKILL.md begins


class ChangedFile(TypedDict):
    host: str
    parts: list[str]
    path: str
    backup: str | None


class Setup(TypedDict):
    hosts: list[str]
    removed: bool
    dryRun: bool
    changes: list[ChangedFile]
    notes: list[str]
    ok: NotRequired[bool]  # This and the error are there only if some host failed.
    error: NotRequired[dict[str, str]]


def setup(named: list[str], with_service: bool, dry_run: bool, remove: bool) -> Setup:
    chosen = list(dict.fromkeys(named)) or (list(HOSTS) if remove else hosts.installed())
    if not chosen and not with_service:
        next_action = f"Name the ones to prepare for: {', '.join(HOSTS)}."
        raise ForgeError("no_hosts", f"found none of {titles('and')}", next_action)
    # A shared file is reported under its first host, which should be one that had it.
    in_order = sorted(chosen, key=lambda host: remove and not _may_be_linked(host))
    links = [link for host in in_order for link in plan.host_links(host)]
    staying = [host for host in HOSTS if remove and host not in chosen and _may_be_linked(host)]
    # A skill stays while a host that reads the same folder is still set up.
    needed = {link.path.resolve() for host in staying for link in plan.host_links(host)}
    links = [link for link in links if link.path.resolve() not in needed]
    if with_service or (remove and not named):
        links.append(plan.service_link())

    done: dict[Path, ChangedFile] = {}
    notes: list[str | None] = []
    failures: list[ForgeError] = []
    for group in _groups(links, remove):
        host = group[0].host
        try:
            changes = plan.changes(group, wanted=not remove)
            if changes and host == "service" and remove and not dry_run:
                notes.append(service.switch(on=False))
            backups = {} if dry_run else _write(changes, remove)
        except ForgeError as error:
            failures.append(error)
            continue
        done = done | {path: _shown(change, backups.get(path)) for path, change in changes.items() if path not in done}
        if changes and not remove and host != "service":
            notes.append(HOSTS[host].after_setup)
        elif changes and not remove and not dry_run:
            notes.append(_start_service())

    if remove and not dry_run:
        notes.append(_stop_recording(staying + ["the service"] * (bool(named) and service.unit()[0].exists())))
    elif not dry_run:
        Path(Home().removed).unlink(missing_ok=True)
    said = list(filter(None, notes))
    result = Setup(hosts=chosen, removed=remove, dryRun=dry_run, changes=list(done.values()), notes=said)
    return {**result, "ok": False, "error": _joined(failures, remove).to_json()} if failures else result


def _may_be_linked(host: str) -> bool:
    with suppress(ForgeError):
        return plan.is_linked(host)
    return True


def _groups(links: list[Link], remove: bool) -> list[list[Link]]:
    """What is changed together or not at all: a host is set up whole, but each file is cleared by itself."""
    groups: dict[Path | str, list[Link]] = {}
    for link in links:
        groups.setdefault(link.path.resolve() if remove else link.host, []).append(link)
    return list(groups.values())


def _shown(change: Change, backup: Path | None) -> ChangedFile:
    first, parts = change.links[0], [link.part for link in change.links]
    return {"host": first.host, "parts": parts, "path": str(first.path), "backup": str(backup) if backup else None}


def _joined(failures: list[ForgeError], remove: bool) -> ForgeError:
    left = "forge is still in that file" if remove else "That host was left as it was"
    message = "; ".join(dict.fromkeys(error.message for error in failures))
    return ForgeError(failures[0].code, message, f"{left}. {failures[0].next_action}")


def _start_service() -> str | None:
    if connection := running(Home()):
        stop(Home(), connection)  # The unit's daemon takes its place.
    return service.switch(on=True)


def _stop_recording(users: list[str]) -> str | None:
    home = Home()
    if not os.path.isdir(home.root):
        return None
    if users:
        return f"The daemon stays for {' and '.join(users)}, and still reads every host's transcripts."
    Path(home.removed).touch(0o600)  # An agent that is running still has its hooks.
    if connection := running(home):
        stop(home, connection)
    return f"Recording has stopped, until you use forge again. What was recorded stays in {home.root}."


def _write(changes: dict[Path, Change], remove: bool) -> dict[Path, Path]:
    """Returns the backups. A file keeps its first and its latest, and none once it is again as it first was."""
    with file_errors():
        earlier = {path: _backups_of(path) for path in changes}
        undone = [path for path in changes if remove and changes[path].after in map(Path.read_bytes, earlier[path])]
    emptied = [
        path for path in changes if remove and path not in undone and changes[path].after.strip() in (b"", b"{}")
    ]
    backups = {}
    with replacing({path: change.after for path, change in changes.items() if path not in emptied}), file_errors():
        for path, change in changes.items():
            # Hosts rewrite their files as they run and share no lock, so look again just before they are replaced.
            if read_if_there(path) != change.before:
                message = f"another program changed {path} meanwhile"
                raise ForgeError("bad_host_settings", message, "Run the command again.")
        for path, change in changes.items():
            if path not in undone and change.before is not None and not _is_only_ours(change, change.before, remove):
                backups[path] = _new_backup(path)
                shutil.copy2(path, backups[path])
            if path in undone or path in backups:
                is_as_at_first = path in undone and earlier[path][0].read_bytes() == change.after
                for older in earlier[path][0 if is_as_at_first else 1 :]:
                    older.unlink()
        for path in emptied:
            path.unlink()
            for older in earlier[path]:
                if older.exists() and _is_only_ours(changes[path], older.read_bytes(), remove):
                    older.unlink()
            for link in changes[path].links:
                _remove_empty_folders(link.path)
    return backups


def _remove_empty_folders(file: Path) -> None:
    """An empty folder would make its host count as installed. One that a variable names may have to exist."""
    tops = [Path(expanded(host.folder)) for host in HOSTS.values()]
    tops += [Path(folder).parent for folder in skill_folders().values()]
    for folder in file.parents:
        if any(map(folder.is_relative_to, tops)) and str(folder) not in moved_folders().values():
            remove_if_empty(folder)


def _is_only_ours(change: Change, content: bytes, remove: bool) -> bool:
    """Whether a backup of it would keep nothing of the user's. They may have added to the skill, or to an entry."""
    installed, rest = "", content.decode(errors="replace")
    with suppress(ValueError, TOMLKitError):
        for link in change.links:
            installed, rest = link.edit(installed, True), link.edit(rest, False)
    if change.links[0].part == "skill":
        return content == installed.encode() or hashlib.sha256(content).hexdigest()[:16] in _RELEASED_SKILLS
    return content == installed.encode() or (remove and rest.strip() in ("", "{}"))


def _new_backup(path: Path) -> Path:
    name = f"{path}.forge-backup-{datetime.now():%Y%m%d-%H%M%S}"
    return Path(next(each for number in count(1) if not os.path.lexists(each := name + f"-{number}" * (number > 1))))


def _backups_of(path: Path) -> list[Path]:
    """From the oldest."""
    name = re.compile(re.escape(path.name) + r"\.forge-backup-\d{8}-\d{6}(-\d+)?")
    return sorted(each for each in path.parent.glob("*.forge-backup-*") if name.fullmatch(each.name))
