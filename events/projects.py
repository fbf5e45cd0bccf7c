"""Which project a folder belongs to. Reads git's files; runs no git."""

import os
import re
from pathlib import Path

from forge.config.git import repository_at
from forge.config.paths import possible_tops

_REMOTE = re.compile(r'^\s*\[remote\s+"(.+?)"\](?:(?!\n\s*\[)[\s\S])*?^\s*url\s*=\s*(".*?"|[^\s;#]+)', re.M | re.I)


def project_of(folder: str, remote: str | None = None) -> str:
    """The repository with all its worktrees; for a folder that is gone or in none, the remote, else the path."""
    if git := git_folder(folder):
        return str(git.parent if git.name == ".git" else git)
    return normalise_remote(remote) if remote else folder.rstrip("/") or "/"


def git_folder(folder: str) -> Path | None:
    """The git folder that all the worktrees of `folder`'s repository share."""
    try:
        if not folder.startswith("/"):
            return None
        start = Path(folder).resolve(strict=True)
        if (start / "HEAD").is_file() and (start / "objects").is_dir():
            return start  # A submodule's project is its git folder, which lies inside another repository's.
    except (OSError, ValueError):
        return None
    return next(filter(None, (repository_at(Path(top)) for top in possible_tops(str(start)))), None)


def is_remote_of_home(folder: str, remote: str) -> bool:
    """Whether a host that asked git for the remote of a plain folder got that of HOME."""
    home = Path.home().resolve()
    git = repository_at(home) if home in Path(os.path.realpath(folder.replace("\0", ""))).parents else None
    return bool(git and remote_in(git) == normalise_remote(remote) and not git_folder(folder))


def remote_in(git: Path) -> str | None:
    """The remote `origin`, or else the only one."""
    try:
        config = (git / "config").read_text("utf-8-sig", errors="replace")
    except OSError:
        return None
    urls = {name: normalise_remote(url) for name, url in reversed(_REMOTE.findall(config))}
    distinct = set(urls.values())
    return distinct.pop() if len(distinct) == 1 else urls.get("origin")


def remote_of(folder: str) -> str | None:
    """The name by which the folder's repository is known on every machine."""
    git = git_folder(folder)
    return remote_in(git) if git else None


def normalise_remote(url: str) -> str:
    """`host/owner/name`, the same for the https and ssh forms and in any case, and without credentials."""
    address = re.sub(r"^(\w[\w+.-]*://)?([^/]*@)?", "", url.strip().strip('"')).partition("?")[0]
    host, path = re.split(r"(?::\d+(?=/))?[:/]|$", address, maxsplit=1)
    return f"{host}/{path.strip('/')}".lower().removesuffix(".git")
