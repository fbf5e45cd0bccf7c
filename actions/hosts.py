"""Which hosts this user has, and where they read skills."""

import os
import shutil
from pathlib import Path

from forge.config.paths import host_folders, skill_folders
from forge.events.projects import possible_tops


def installed() -> list[str]:
    return [host for host, folder in host_folders().items() if os.path.isdir(folder) or shutil.which(host)]


def skill_files(name: str, project_folder: str | None) -> list[Path]:
    """The skill's file in `.agents`, then in each other folder that an installed host reads."""
    if project_folder is None:
        folders = [Path(skill_folders()[host]) for host in ("dsh", *installed())]
    else:
        start = Path(project_folder)
        root = next((folder for folder in possible_tops(start) if (folder / ".git").exists()), start)
        folders = [root / ".agents/skills", *([root / ".claude/skills"] if "claude" in installed() else [])]
    files: dict[Path, Path] = {}
    for folder in folders:
        files.setdefault((folder / name / "SKILL.md").resolve(), folder / name / "SKILL.md")
    return list(files.values())
