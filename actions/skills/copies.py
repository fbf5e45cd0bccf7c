"""Where a skill's files really are, which need not be where a commit from here would put them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from forge.actions import hosts
from forge.actions.files import file_errors, read_if_there, remove_if_empty
from forge.actions.skills import rules
from forge.config.errors import ForgeError
from forge.config.hosts import HOSTS
from forge.config.paths import Home, checkout_of
from forge.events.projects import git_folder

Files = dict[str, bytes]  # by their paths in the skill's folder
TEXT, SCRIPTS = "SKILL.md", "scripts/"


def places(name: str, folder: str | None, every: bool) -> list[Path]:
    """Wherever a host would find the skill: in each checkout of the folder's project, or with None for the user."""
    roots = [None] if folder is None else _checkouts(folder)
    return [each / name for root in roots for each in hosts.skill_folders(root, HOSTS, every)]


def _checkouts(folder: str) -> list[Path]:
    roots = [Path(checkout_of(folder) or folder)]
    if (roots[0] / ".git").exists() and (git := git_folder(str(roots[0]))):
        roots += [git.parent] if git.name == ".git" else []
        for link in sorted(git.glob("worktrees/*/gitdir")):
            with suppress(OSError):
                roots.append((link.parent / os.fsdecode(link.read_bytes()).strip()).resolve().parent)
    # Git remembers a worktree that was deleted, and its folder may be something else's by now.
    return [root for root in roots if root == roots[0] or git_folder(str(root)) == git_folder(folder)]


def found_at(folders: Iterable[Path], names: list[str]) -> dict[Path, Files]:
    """The files that exist, each once however many linked folders lead to it."""
    distinct: dict[Path, Path] = {}
    for folder in folders:
        distinct.setdefault(folder.resolve(), folder)
    found: dict[Path, Files] = {}
    for folder in distinct.values():
        for name in names:
            if _stays_inside(folder, name) and (content := read_if_there(folder / name)) is not None:
                found.setdefault(folder, {})[name] = content
    return found


def to_write(folders: list[Path], files: Files) -> dict[Path, bytes]:
    for folder in folders:
        for name in files:
            if not _stays_inside(folder, name):
                raise ForgeError(
                    "invalid_skill", f"{folder}/{name} would be outside the skill's folder", "Nothing was written."
                )
    return {folder / name: content for folder in folders for name, content in files.items()}


def _stays_inside(folder: Path, name: str) -> bool:
    """A script's name may come from a teammate or from the log, and a link in its place from a repository."""
    is_named = rules.is_script_name(name.removeprefix(SCRIPTS))
    return name == TEXT or (is_named and os.path.realpath(folder / name) == f"{os.path.realpath(folder)}/{name}")


@contextmanager
def removing(paths: Iterable[Path]) -> Iterator[None]:
    """Move the files aside, run the block, and only then delete them. After a failure, all are back."""
    aside: dict[Path, Path] = {}
    try:
        with file_errors():
            for path in paths:
                aside[path] = path.rename(path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp"))
        yield
    except BaseException:
        for path, moved in aside.items():
            moved.rename(path)
        raise
    with file_errors():
        for moved in aside.values():
            moved.unlink()
            remove_if_empty(moved.parent)


def backup_of(home: Home, name: str, sha256: str) -> Path:
    """Where the exact copy of a displaced file goes, if the log holds it only redacted or cut."""
    return Path(home.root, f"displaced-{name}-{sha256[:12].replace(os.sep, '')}.md")
