"""Which project a folder belongs to. Reads git's files; runs no git."""

import re
from pathlib import Path


def project_of(folder: str, remote: str | None = None) -> str:
    """The repository with all its worktrees; for a folder that is gone or in none, the remote, else the path."""
    if git := git_folder(folder):
        return str(git.parent if git.name == ".git" else git)
    return normalise_remote(remote) if remote else folder.rstrip("/") or "/"


def git_folder(folder: str) -> Path | None:
    """The git folder that all the worktrees of `folder`'s repository share."""
    try:
        start = Path(folder).resolve(strict=True) if folder.startswith("/") else None
        for root in (start, *start.parents) if start else ():
            git = root / ".git"
            if git.is_file():
                git = root / git.read_text().removeprefix("gitdir:").strip()
            if (git / "commondir").is_file():
                git = git / (git / "commondir").read_text().strip()
            if git.is_dir():
                return git.resolve()
    except (OSError, ValueError):
        pass
    return None


def remotes(git: Path) -> list[str]:
    try:
        config = (git / "config").read_text(errors="replace")
    except OSError:
        return []
    return [normalise_remote(url) for url in re.findall(r'^\[remote "origin"\][^[]*?^\s*url\s*=\s*(\S+)', config, re.M)]


def remote_of(folder: str) -> str | None:
    """The name by which the folder's repository is known on every machine."""
    git = git_folder(folder)
    return next(iter(remotes(git)), None) if git else None


def normalise_remote(url: str) -> str:
    """`host/owner/name`, the same for the https and ssh forms, and without credentials."""
    address = re.sub(r"^(\w[\w+.-]*://)?([^/]*@)?", "", url.strip().strip('"')).partition("?")[0]
    host, path = re.split(r"(?::\d+(?=/))?[:/]|$", address, maxsplit=1)
    return f"{host.lower()}/{path.strip('/').removesuffix('.git')}"
