"""Puts one version of a skill in the log and in the hosts' folders."""

import hashlib
import os
from pathlib import Path

from forge.actions import hosts
from forge.actions.files import file_errors, read_if_there, remove_if_empty, replacing
from forge.actions.skills import backups
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json, NewEvent
from forge.events.locks import locked


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def versions(workspace: Workspace, name: str, scope: str) -> list[Json]:
    found = workspace.ask("skills", name=name)["skills"]
    return next((skill["versions"] for skill in found if skill["scope"] == scope), [])


def publish(workspace: Workspace, version: Json, also: list[NewEvent], force: bool) -> Json:
    """`version` is the data of a `skill/version` event, and `also` are decisions to log with it."""
    name, scope, content = version["name"], "project" if version["project"] else "user", version["content"].encode()
    paths = hosts.skill_files(name, workspace.cwd if version["project"] else None)
    workspace.client.call("hello")
    with locked(os.path.join(workspace.client.home.root, "skills.lock")):
        earlier = versions(workspace, name, scope)
        ours = {each["sha256"] for each in earlier if each["cause"] != "displaced"} | {sha256(content)}
        displaced = {
            found: path for path in paths if (found := read_if_there(path)) is not None and sha256(found) not in ours
        }
        if displaced and not force:
            raise _not_ours(next(iter(displaced.values())), bool(earlier))
        # What is overwritten goes into the log first, so that --force loses nothing.
        versions_now = [*(_displaced(version, found) for found in displaced), version | {"sha256": sha256(content)}]
        events: list[NewEvent] = [{"type": "skill/version", "data": data} for data in versions_now]
        retiring = version["cause"] == "retire"
        with replacing({} if retiring else dict.fromkeys(paths, content)):
            workspace.decide(events + also)
            warnings = _back_up(workspace, name, scope, displaced)
        with file_errors():
            for path in paths if retiring else ():
                path.unlink(missing_ok=True)
                remove_if_empty(path.parent)
    written = {"path": str(paths[0]), "paths": list(map(str, paths))}
    return {"name": name, **written, "version": len(earlier) + len(events), "warnings": warnings}


def _back_up(workspace: Workspace, name: str, scope: str, displaced: dict[bytes, Path]) -> list[str]:
    """Only the daemon knows its limits, so each text is read back to see whether the log has all of it."""
    warnings = []
    for found, path in displaced.items():
        logged = [each for each in versions(workspace, name, scope) if each["sha256"] == sha256(found)]
        if not logged or workspace.ask("skills/version", id=logged[-1]["id"])["content"].encode() != found:
            backup = backups.path_of(workspace.client.home, name, sha256(found))
            backups.keep(backup, found)
            warnings.append(f"the log cannot hold the old {path} exactly, so it is kept as {backup}")
    return warnings


def _displaced(version: Json, found: bytes) -> Json:
    content = found.decode(errors="replace")
    return version | {"cause": "displaced", "content": content, "sha256": sha256(found), "turns": []}


def _not_ours(path: Path, known: bool) -> ForgeError:
    message = f"{path} was edited by hand" if known else f"{path} exists and was not written by forge"
    next_action = "Choose another name, or use --force; `forge-cli skills restore` can then bring that file back."
    return ForgeError("skill_exists", message, next_action)
