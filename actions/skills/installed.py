"""The skills that the installed hosts offer, whoever wrote them."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from forge.actions import hosts
from forge.actions.skills import document
from forge.config.hosts import HOSTS
from forge.config.hosts.facts import Plugins
from forge.config.paths import checkout_of, expanded


@dataclass
class Installed:
    name: str  # as a host calls it; a plugin's is `PLUGIN:NAME`
    project: str | None
    description: str
    body: str
    owner: str | None  # the plugin or host that would overwrite an edit
    aliases: set[str]
    is_manual: bool  # Only a person is meant to call it.
    paths: list[Path] = field(default_factory=list)
    hosts: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return [self.name, *sorted(self.aliases - {self.name})]

    @property
    def tokens(self) -> int:
        """At four bytes to a token, and without what each host wraps them in."""
        if self.is_manual and all(HOSTS[host].hides_manual_skills for host in self.hosts):
            return 0
        return -(-len(f"{self.name}: {self.description}".encode(errors="replace")) // 4)


def offered(projects: dict[str, str]) -> list[Installed]:
    """The user's, and those of some projects, each given with a folder in it. Copies for several hosts count once."""
    found: dict[tuple[str, str | None], Installed] = {}
    by_file: dict[Path, Installed] = {}  # In the home folder, a project's folders are the user's.
    places = [(None, None), *((project, Path(checkout_of(folder) or folder)) for project, folder in projects.items())]
    readers = [None, *hosts.installed()]
    for project, root in places:
        for host, (folder, prefix, owner) in ((name, each) for name in readers for each in _folders(name, root)):
            for file in sorted(filter(os.path.isfile, folder.glob("*/SKILL.md"))):
                if file not in by_file and (skill := _read(file, prefix, owner, project)):
                    by_file[file] = found.setdefault((skill.name, project), skill)
                    by_file[file].paths.append(file)
                if host and file in by_file and host not in by_file[file].hosts:
                    by_file[file].hosts.append(host)
    short = Counter(name.rpartition(":")[2] for name in {name for name, _ in found})
    for skill in found.values():  # A plugin's skill also loads under its short name, unless another has that.
        skill.aliases |= {name for name in [skill.name.rpartition(":")[2]] if short[name] == 1}
    return [found[key] for key in sorted(found, key=lambda key: (key[0], key[1] or ""))]


def _folders(name: str | None, root: Path | None) -> Iterator[tuple[Path, str, str | None]]:
    """Each with the prefix of its skills' names, and their owner. Without a host, the folder that all share."""
    if name is None:
        yield hosts.skill_files("any", str(root) if root else None)[0].parents[1], "", None
        return
    host = HOSTS[name]
    yield from ((folder, "", None) for folder in hosts.skill_folders(root, [name], every=True))
    if host.bundled_skills and not root:
        yield Path(expanded(host.bundled_skills)), "", host.title
    for plugin, folder in _plugins(host.plugins, root) if host.plugins else ():
        yield folder / "skills", f"{plugin}:", f"the plugin {plugin}"


def _plugins(plugins: Plugins, root: Path | None) -> Iterator[tuple[str, Path]]:
    """Those that the user's settings switch on, or those that a project's do."""
    files = [root / each for each in plugins.project_settings] if root else [Path(expanded(plugins.settings))]
    enabled = {key: on for file in files for key, on in _object(file, "enabledPlugins").items()}
    for key, installs in _object(Path(expanded(plugins.installed)), "plugins").items():
        for install in installs[:1] if isinstance(installs, list) else [installs]:
            if enabled.get(key) and isinstance(install, dict) and isinstance(install.get("installPath"), str):
                yield key.partition("@")[0], Path(install["installPath"])


def _object(path: Path, key: str) -> dict[str, object]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return dict(json.loads(path.read_bytes())[key])
    return {}


def _read(file: Path, prefix: str, owner: str | None, project: str | None) -> Installed | None:
    try:
        text = file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return None
    name, (values, body) = file.parent.name, document.as_hosts_read(text)
    aliases = {prefix + name, prefix + str(values.get("name") or name)}
    is_manual = values.get("disable-model-invocation") in (True, "true")
    return Installed(
        prefix + name, project, str(values.get("description") or "").strip(), body, owner, aliases, is_manual
    )
