"""Which hosts this user has, and where they read skills."""

import os
import shutil
from pathlib import Path

from forge.config.hosts import HOSTS
from forge.config.hosts.facts import SHARED_SKILLS, Host
from forge.config.paths import expanded
from forge.events.projects import possible_tops


def installed() -> list[str]:
    return [name for name, host in HOSTS.items() if os.path.isdir(expanded(host.folder)) or shutil.which(name)]


def skill_files(name: str, project_folder: str | None) -> list[Path]:
    """The skill's file in `.agents`, then in each other folder that an installed host reads."""
    hosts = [HOSTS[each] for each in installed()]
    if project_folder is None:
        folders = [Path(expanded(each)) for each in (SHARED_SKILLS, *(host.skills for host in hosts))]
    else:
        start = Path(project_folder)
        root = next((folder for folder in possible_tops(start) if (folder / ".git").exists()), start)
        folders = [root / each for each in (Host.project_skills, *(host.project_skills for host in hosts))]
    files: dict[Path, Path] = {}
    for folder in folders:
        files.setdefault((folder / name / "SKILL.md").resolve(), folder / name / "SKILL.md")
    return list(files.values())
