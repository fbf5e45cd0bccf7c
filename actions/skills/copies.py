"""Where a skill's files really are, which need not be where a commit from here would put them."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from forge.actions import hosts
from forge.actions.files import file_errors, read_if_there, remove_if_empty
from forge.config.hosts import HOSTS
from forge.config.paths import Home, checkout_of, skill_folders
from forge.events.projects import git_folder

_IN_A_CHECKOUT = sorted({host.project_skills for host in HOSTS.values()})


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def is_one_of(content: bytes, digests: set[str]) -> bool:
    """Git may check a file out with other line endings."""
    return sha256(content) in digests or sha256(content.replace(b"\r\n", b"\n")) in digests


def places(name: str, folder: str | None) -> list[Path]:
    """Wherever a host would find the skill: in each checkout of the folder's project, or with None for the user."""
    if folder is None:
        folders = [Path(each) for each in skill_folders().values()]
    else:
        folders = [root / each for root in _checkouts(folder) for each in _IN_A_CHECKOUT]
    return [*hosts.skill_files(name, folder), *(each / name / "SKILL.md" for each in folders)]


def _checkouts(folder: str) -> list[Path]:
    roots = [Path(checkout_of(folder) or folder)]
    if (roots[0] / ".git").exists() and (git := git_folder(str(roots[0]))):
        roots += [git.parent] if git.name == ".git" else []
        for link in sorted(git.glob("worktrees/*/gitdir")):
            with suppress(OSError):
                roots.append((link.parent / os.fsdecode(link.read_bytes()).strip()).resolve().parent)
    # Git remembers a worktree that was deleted, and its folder may be something else's by now.
    return [root for root in roots if root == roots[0] or git_folder(str(root)) == git_folder(folder)]


def found_at(paths: Iterable[Path]) -> dict[Path, bytes]:
    """The files that exist, each once however many linked folders lead to it."""
    distinct: dict[Path, Path] = {}
    for path in paths:
        distinct.setdefault(path.parent.resolve(), path)
    return {path: found for path in distinct.values() if (found := read_if_there(path)) is not None}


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
    return Path(home.root, f"displaced-{name}-{sha256[:12]}.md")
