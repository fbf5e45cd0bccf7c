"""Where a checkout keeps its repository. Reads git's files; runs no git."""

from pathlib import Path


def repository_at(top: Path) -> Path | None:
    """If this is the top of a checkout, the git folder that it shares with the repository's other worktrees."""
    try:
        git = top / ".git"
        if git.is_file():
            git = top / git.read_text().removeprefix("gitdir:").strip()
        if (git / "commondir").is_file():
            git = git / (git / "commondir").read_text().strip()
        return git.resolve() if git.is_dir() else None
    except (OSError, ValueError):
        return None
