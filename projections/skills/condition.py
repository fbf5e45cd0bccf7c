"""Compares a skill's files with its versions in the log."""

import hashlib
import os
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from forge.config.hosts.facts import SHARED_SKILLS, Host
from forge.config.paths import checkout_of, expanded
from forge.events.projects import remote_of

if TYPE_CHECKING:
    from forge.projections.views.skills import Version


def has_moved_to(cwd: str, versions: "list[Version]") -> bool:
    """Whether the skill's project is gone, and this one has its file or its remote."""
    latest = versions[-1]
    if not latest.project or os.path.exists(latest.project):
        return False
    file = Path(checkout_of(cwd) or cwd, Host.project_skills, latest.name, "SKILL.md")
    has_remote = latest.remote is not None and latest.remote == remote_of(cwd)
    return has_remote or _holds(file, {each.sha256 for each in versions})


def folders_of(version: "Version") -> list[Path]:
    """The skill's own folders, as the version wrote them. One in a worktree that was deleted since is left out."""
    usual = os.path.join(version.project, Host.project_skills) if version.project else expanded(SHARED_SKILLS)
    folders = [Path(each, version.name) for each in version.folders.split("\0") if each] or [Path(usual, version.name)]
    return [each for each in folders if os.path.isdir(each.parent.parent.parent)] or folders


def problem(versions: "list[Version]", cwd: str | None) -> str | None:
    """What is amiss, with the next step."""
    latest = versions[-1]
    restore = f"`forge-cli skills restore {latest.name}`"
    if latest.cause == "retire":
        return None
    if cwd and has_moved_to(cwd, versions):
        return f"Its project has moved here from {latest.project}. {restore} records that."
    if latest.project and not os.path.exists(latest.project):
        return f"Its project {latest.project} is gone. If it was moved, run {restore} in the new place."
    files = {folder / name: digest for folder in folders_of(latest) for name, digest in latest.files().items()}
    if missing := [path for path in files if not os.path.exists(path)]:
        retire = f"`forge-cli skills retire {latest.name}`"
        return f"{missing[0]} is missing. {restore} writes it again, and {retire} gives the skill up."
    if changed := [path for path, digest in files.items() if not _holds(path, {digest})]:
        known = {digest for each in versions for digest in each.files().values()}
        if edited := [path for path in changed if not _holds(path, known)]:
            return f"{edited[0]} was edited by hand. {restore} keeps that as a version, and gives it to every host."
        return f"{changed[0]} has an earlier version. {restore} writes the latest."
    return None


def _holds(path: Path, digests: Collection[str]) -> bool:
    try:
        return is_one_of(path.read_bytes(), digests)
    except (OSError, ValueError):
        return False


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def is_one_of(content: bytes, digests: Collection[str]) -> bool:
    """Git may check a file out with other line endings."""
    return sha256(content) in digests or sha256(content.replace(b"\r\n", b"\n")) in digests
