"""Where forge and the hosts keep their files.

Every command imports this, so it uses os.path: pathlib and platformdirs take longer to load than a query takes.
"""

import os
import sys

HOSTS = ("claude", "codex", "gemini", "dsh")
OWN_SKILL = "forge-sessions"  # the one that `setup` puts in the skill folders
_MAC_FOLDER = "~/Library/Application Support" if sys.platform == "darwin" else None
_DEFAULTS = {
    "XDG_DATA_HOME": _MAC_FOLDER or "~/.local/share",
    "XDG_CONFIG_HOME": _MAC_FOLDER or "~/.config",
    "CLAUDE_CONFIG_DIR": "~/.claude",
    "CODEX_HOME": "~/.codex",
    "GEMINI_CLI_HOME": "~",
    "DSH_HOME": "~/.dsh",
    "DSH_AGENTS_HOME": "~/.agents",
}
_SESSION_VARIABLES = {
    "claude": "CLAUDE_CODE_SESSION_ID",
    "codex": "CODEX_THREAD_ID",
    "gemini": "GEMINI_SESSION_ID",
    "dsh": "DSH_SESSION_ID",
}
BY_AGENT = "STARTED_BY_AGENT"  # stands in for the session's variables in a program that forge starts for an agent
# The variables that move the folders below. Programs that a host starts with a scrubbed environment need them.
FOLDER_VARIABLES = ("HOME", "FORGE_HOME", *_DEFAULTS)


def _folder(variable: str) -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get(variable) or _DEFAULTS[variable]))


def moved_folders() -> dict[str, str]:
    """The folder variables that make a difference, so that shells which mean the same folders give the same."""
    moved = {name: _folder(name) for name in FOLDER_VARIABLES if os.environ.get(name)}
    for name, default in _DEFAULTS.items():
        overridden = name.startswith("XDG_") and "FORGE_HOME" in moved
        if overridden or os.path.realpath(_folder(name)) == os.path.realpath(os.path.expanduser(default)):
            moved.pop(name, None)
    return moved


class Home:
    """The files of one forge installation."""

    def __init__(self, root: str | os.PathLike[str] | None = None) -> None:
        chosen = os.fspath(root) if root else os.environ.get("FORGE_HOME")
        self.chosen = bool(chosen)
        if chosen:
            self.root = settings_folder = os.path.abspath(os.path.expanduser(chosen))
        else:
            self.root = os.path.join(_folder("XDG_DATA_HOME"), "forge")
            settings_folder = os.path.join(_folder("XDG_CONFIG_HOME"), "forge")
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


def host_folders() -> dict[str, str]:
    return {
        "claude": _folder("CLAUDE_CONFIG_DIR"),
        "codex": _folder("CODEX_HOME"),
        "gemini": os.path.join(_folder("GEMINI_CLI_HOME"), ".gemini"),
        "dsh": _folder("DSH_HOME"),
    }


def skill_folders() -> dict[str, str]:
    """Where each host looks for the user's own skills. Claude Code alone does not read `.agents`."""
    return {
        "claude": os.path.join(host_folders()["claude"], "skills"),
        "codex": os.path.expanduser("~/.agents/skills"),
        "gemini": os.path.join(_folder("GEMINI_CLI_HOME"), ".agents", "skills"),
        "dsh": os.path.join(_folder("DSH_AGENTS_HOME"), "skills"),
    }


def transcript_folders() -> dict[str, str]:
    """Each folder that a host writes transcripts to, with that host's name."""
    inside = {
        "claude": ["projects"],
        "codex": ["sessions", "archived_sessions"],
        "gemini": ["tmp"],
        "dsh": ["sessions"],
    }
    usual = {os.path.join(folder, name): host for host, folder in host_folders().items() for name in inside[host]}
    # Gemini CLI's macOS sandbox may not write to its usual folder.
    return usual | {os.path.join(_folder("GEMINI_CLI_HOME"), ".cache", ".gemini", "tmp"): "gemini"}


def host_sessions(host: str | None = None) -> list[str]:
    """The sessions that the environment names, for one host or any. An agent that another started inherits its id."""
    found = (os.environ.get(variable) for owner, variable in _SESSION_VARIABLES.items() if host in (None, owner))
    return list(dict.fromkeys(filter(None, found)))


def is_agents_shell() -> bool:
    # An older Claude Code names no session. Its editor extensions set CLAUDECODE in people's own terminals too.
    older_claude = os.environ.get("CLAUDECODE") and not os.isatty(0)
    return bool(older_claude or host_sessions()) or any(map(os.environ.get, ("GEMINI_CLI", "DSH_SHELL", BY_AGENT)))
