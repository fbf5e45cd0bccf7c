"""Where forge and the hosts keep their files.

Every command imports this, so it uses os.path: pathlib and platformdirs take longer to load than a query takes.
"""

import os
import sys

from forge.config.hosts import HOSTS as HOSTS

OWN_SKILL = "forge-sessions"  # the one that `setup` puts in the skill folders
BY_AGENT = "STARTED_BY_AGENT"  # stands in for the session's variables in a program that forge starts for an agent
_MAC_FOLDER = "~/Library/Application Support" if sys.platform == "darwin" else None
_DATA = "${XDG_DATA_HOME:-" + (_MAC_FOLDER or "~/.local/share") + "}"
_CONFIG = "${XDG_CONFIG_HOME:-" + (_MAC_FOLDER or "~/.config") + "}"
_OF_HOSTS = [variable for host in HOSTS.values() for variable in host.variables]
_OF_FILES = [name for host in HOSTS.values() for name in host.file_variables]


def _parts(path: str) -> tuple[str, str, str]:
    """Of `${NAME:-DEFAULT}REST`."""
    inside, _, rest = path[2:].rpartition("}")
    name, _, default = inside.partition(":-")
    return name, default, rest


# The variables that move the folders below. Programs that a host starts with a scrubbed environment need them.
FOLDER_VARIABLES = ("HOME", "FORGE_HOME", *(_parts(each)[0] for each in (_DATA, _CONFIG, *_OF_HOSTS)))


def expanded(path: str) -> str:
    """A path as the hosts' facts write it."""
    if path.startswith("${"):
        name, default, rest = _parts(path)
        beside = os.path.dirname(expanded(default)) if name in _OF_FILES else ""
        path = os.path.join(beside, os.environ.get(name) or expanded(default)) + rest
    return os.path.abspath(os.path.expanduser(path))


def moved_folders() -> dict[str, str]:
    """The folder variables that make a difference, so that shells which mean the same folders give the same."""
    moved = {name: expanded(value) for name in ("HOME", "FORGE_HOME") if (value := os.environ.get(name))}
    for variable in _OF_HOSTS if "FORGE_HOME" in moved else (_DATA, _CONFIG, *_OF_HOSTS):
        name, default, _ = _parts(variable)
        if os.path.realpath(expanded(variable)) != os.path.realpath(expanded(default)):
            moved[name] = expanded(variable)
    return moved


class Home:
    """The files of one forge installation."""

    def __init__(self, root: str | os.PathLike[str] | None = None) -> None:
        chosen = os.fspath(root) if root else os.environ.get("FORGE_HOME")
        self.chosen = bool(chosen)
        if chosen:
            self.root = settings_folder = os.path.abspath(os.path.expanduser(chosen))
        else:
            self.root = os.path.join(expanded(_DATA), "forge")
            settings_folder = os.path.join(expanded(_CONFIG), "forge")
        self.settings = os.path.join(settings_folder, "config.toml")
        self.database = os.path.join(self.root, "forge.db")
        self.index = os.path.join(self.root, "index.db")
        self.socket = os.path.join(self.root, "forge.sock")
        self.log = os.path.join(self.root, "forge.log")
        self.plans = os.path.join(self.root, "plans")
        self.team = os.path.join(self.root, "team.json")
        self.removed = os.path.join(self.root, "removed")  # While it exists, an installed hook starts no daemon.
        self.daemon_lock = os.path.join(self.root, "daemon.lock")
        self.start_lock = os.path.join(self.root, "start.lock")
        self.restore_lock = os.path.join(self.root, "restore.lock")

    def create(self) -> None:
        os.makedirs(self.root, mode=0o700, exist_ok=True)
        if os.stat(self.root).st_mode & 0o077:
            os.chmod(self.root, 0o700)


def skill_folders() -> dict[str, str]:
    """Where each host looks for the user's own skills."""
    return {name: expanded(host.skills) for name, host in HOSTS.items()}


def transcript_folders() -> dict[str, str]:
    """Each folder or database that a host writes transcripts to, with that host's name."""
    return {expanded(path): name for name, host in HOSTS.items() for path in host.transcripts}


def host_sessions(host: str | None = None) -> list[str]:
    """The sessions that the environment names, for one host or any. An agent that another started inherits its id."""
    variables = (each.session_variable for name, each in HOSTS.items() if host in (None, name))
    return list(dict.fromkeys(filter(None, map(os.environ.get, filter(None, variables)))))


def is_agents_shell() -> bool:
    marks = [BY_AGENT]
    for host in HOSTS.values():
        marks += host.shell_variables + (() if os.isatty(0) else host.terminal_variables)
    return bool(host_sessions()) or any(map(os.environ.get, marks))


def possible_tops(folder: str) -> list[str]:
    """The folder and those above it, short of HOME: a repository of dotfiles does not make all below it one project."""
    tops, home = [folder.rstrip("/") or "/"], os.path.realpath(os.path.expanduser("~"))
    while (above := os.path.dirname(tops[-1])) not in (tops[-1], home):
        tops.append(above)
    return tops


def checkout_of(folder: str) -> str | None:
    """The top of the git worktree that holds a folder."""
    return next((top for top in possible_tops(folder) if os.path.exists(os.path.join(top, ".git"))), None)
