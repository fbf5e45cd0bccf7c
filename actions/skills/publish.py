"""Puts one version of a skill in the log and in the hosts' folders."""

import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from forge.actions import hosts
from forge.actions.files import replace, replacing
from forge.actions.skills import copies
from forge.actions.skills.copies import sha256
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json, NewEvent
from forge.events.locks import locked

if TYPE_CHECKING:
    from forge.projections.views.skills import ShownVersion


def versions(workspace: Workspace, name: str, scope: str) -> "list[ShownVersion]":
    found = workspace.ask("skills", name=name)["skills"]
    return next((skill["versions"] for skill in found if skill["scope"] == scope), [])


def skills_locked(workspace: Workspace) -> AbstractContextManager[object]:
    workspace.client.call("hello")  # The daemon makes forge's folder.
    return locked(os.path.join(workspace.client.home.root, "skills.lock"))


def last_written(workspace: Workspace, name: str, earlier: "list[ShownVersion]") -> list[Path]:
    """The files that the latest version wrote or retired. A variable may since have moved a host's folder."""
    folders = workspace.ask("skills/version", id=earlier[-1]["id"]).get("folders", ()) if earlier else ()
    return [Path(str(folder), name, "SKILL.md") for folder in folders] if isinstance(folders, list) else []


class Published(TypedDict):
    name: str
    path: str
    paths: list[str]
    version: int
    warnings: list[str]


def publish(workspace: Workspace, version: Json, also: list[NewEvent], force: bool) -> Published:
    """`version` is the data of a `skill/version` event, and `also` are decisions to log with it."""
    name, scope, content = version["name"], "project" if version["project"] else "user", version["content"].encode()
    folder, retiring = workspace.cwd if version["project"] else None, version["cause"] == "retire"
    with skills_locked(workspace):
        earlier = versions(workspace, name, scope)
        ours = {each["sha256"] for each in earlier if each["cause"] != "displaced"} | {sha256(content)}
        places, last = copies.places(name, folder), last_written(workspace, name, earlier)
        found = copies.found_at([*places, *last])
        foreign = [path for path in found if not copies.is_one_of(found[path], ours)]
        if retiring:
            paths = list(found)
        else:
            # The log alone never says where a new file goes.
            retired = [path for path in last if path in places and earlier[-1]["cause"] == "retire"]
            paths = [*hosts.skill_files(name, folder), *(path for path in found if path not in foreign)]
            paths = _distinct([*paths, *(path for path in retired if path not in found)])
        touched = {path.resolve() for path in paths}
        in_the_way = [path for path in foreign if path.resolve() in touched]
        if in_the_way and not force:
            raise _not_ours(in_the_way, bool(earlier), retiring)
        # What is overwritten goes into the log first, so that --force loses nothing.
        displaced = {found[path]: path for path in in_the_way}
        # `folders` is not among the type's declared keys, which are all that travels to a team.
        version = version | {"sha256": sha256(content), "folders": [str(path.parents[1]) for path in paths or last]}
        versions_now = [*(_displaced(version, each) for each in displaced), version]
        events: list[NewEvent] = [{"type": "skill/version", "data": data} for data in versions_now]
        with copies.removing(paths) if retiring else replacing(dict.fromkeys(paths, content)):
            workspace.decide(events + also)
            warnings = _back_up(workspace, name, scope, displaced)
    warnings += [f"{path} is not forge's text, and was left as it is" for path in foreign if path not in in_the_way]
    written, number = list(map(str, paths)), len(earlier) + len(events)
    return {"name": name, "path": next(iter(written), ""), "paths": written, "version": number, "warnings": warnings}


def _distinct(paths: list[Path]) -> list[Path]:
    first = {path.resolve(): path for path in reversed(paths)}
    return [path for path in dict.fromkeys(paths) if first[path.resolve()] == path]


def _back_up(workspace: Workspace, name: str, scope: str, displaced: dict[bytes, Path]) -> list[str]:
    """Only the daemon knows its limits, so each text is read back to see whether the log has all of it."""
    warnings = []
    for found, path in displaced.items():
        logged = [each for each in versions(workspace, name, scope) if each["sha256"] == sha256(found)]
        if not logged or workspace.ask("skills/version", id=logged[-1]["id"])["content"].encode() != found:
            backup = copies.backup_of(workspace.client.home, name, sha256(found))
            replace(backup, found, private=True)
            warnings.append(f"the log cannot hold the old {path} exactly, so it is kept as {backup}")
    return warnings


def _displaced(version: Json, found: bytes) -> Json:
    content = found.decode(errors="replace")
    return version | {"cause": "displaced", "content": content, "sha256": sha256(found), "turns": []}


def _not_ours(paths: list[Path], known: bool, retiring: bool) -> ForgeError:
    listed, verb = " and ".join(map(str, paths)), "was" if len(paths) == 1 else "were"
    message = f"{listed} {verb} edited by hand" if known else f"{listed} {verb} not written by forge"
    how = "Use --force" if retiring else "Choose another name, or use --force"
    return ForgeError("skill_exists", message, f"{how}; `forge-cli skills restore` can then bring that text back.")
