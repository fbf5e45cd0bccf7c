"""Which hosts this user has, and where they read skills."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from forge.config.hosts import HOSTS
from forge.config.hosts.facts import SHARED_SKILLS, Host
from forge.config.paths import checkout_of, expanded


def installed() -> list[str]:
    return [name for name, host in HOSTS.items() if os.path.isdir(expanded(host.folder)) or shutil.which(name)]


def skill_files(name: str, project_folder: str | None) -> list[Path]:
    """The skill's file in `.agents`, then in each other folder that an installed host reads."""
    hosts = [HOSTS[each] for each in installed()]
    if project_folder is None:
        folders = [Path(expanded(each)) for each in (SHARED_SKILLS, *(host.skills for host in hosts))]
    else:
        root = Path(checkout_of(project_folder) or project_folder)
        folders = [root / each for each in (Host.project_skills, *(host.project_skills for host in hosts))]
    files: dict[Path, Path] = {}
    for folder in folders:
        files.setdefault((folder / name / "SKILL.md").resolve(), folder / name / "SKILL.md")
    return list(files.values())


def skill_folders(root: Path | None, names: Iterable[str], every: bool = False) -> list[Path]:
    """Where forge puts skills for some hosts, or `every` folder that they read: in a checkout, or for the user."""
    hosts = [HOSTS[each] for each in names]
    if root is None:
        return sorted({Path(expanded(each)) for host in hosts for each in (host.skills, *host.more_skills * every)})
    return sorted({root / each for host in hosts for each in (host.project_skills, *host.more_project_skills * every)})


def installed_skills(cwd: str) -> dict[Path, str]:
    """The text of each skill, forge's or not, that an agent in this folder has. One that cannot be read has none."""
    folders = dict.fromkeys(file.parents[1] for project in (None, cwd) for file in skill_files("any", project))
    texts = dict.fromkeys((file for folder in folders for file in folder.glob("*/SKILL.md")), "")
    for file in texts:
        with suppress(OSError):
            texts[file] = file.read_text(encoding="utf-8-sig", errors="replace")
    return texts
