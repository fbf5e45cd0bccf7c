"""The user unit that keeps the daemon running, so that transcripts are read before a host deletes them."""

import os
import plistlib
import sys
from pathlib import Path

from forge.actions.runner import Bounds, run
from forge.actions.setup import launchers
from forge.config.paths import moved_folders

MARK = "forge.cli"
_LABEL = "forge-sessions"


def unit(platform: str = sys.platform) -> tuple[Path, str]:
    # Once forge is uninstalled this succeeds, so that the unit is not started over and over.
    if_installed = ["/bin/sh", "-c", '[ ! -e "$0" ] || exec "$@"', str(launchers.INSTALLED / "hook.py")]
    command = [*if_installed, *launchers.CLI, "daemon", "run"]
    if platform == "darwin":
        agent = {
            "Label": _LABEL,
            "ProgramArguments": command,
            "EnvironmentVariables": moved_folders(),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
        }
        return Path.home() / f"Library/LaunchAgents/{_LABEL}.plist", plistlib.dumps(agent).decode()
    lines = [
        "[Unit]",
        "Description=forge, the record of coding-agent sessions",
        "",
        "[Service]",
        "ExecStart=" + " ".join(_quoted(word).replace("$", "$$") for word in command),
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in moved_folders().items()),
        "Restart=on-failure",
        "RestartSec=30",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return folder / f"systemd/user/{_LABEL}.service", "\n".join(lines) + "\n"


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%").replace("\n", "\\n") + '"'


def switch(on: bool) -> str | None:
    """Start or stop the unit. Returns what the user must do if that did not work."""
    if sys.platform == "darwin":
        commands = [["launchctl", "bootstrap" if on else "bootout", f"gui/{os.getuid()}", str(unit()[0])]]
    else:
        verb = "enable" if on else "disable"
        commands = [["systemctl", "--user", "daemon-reload"], ["systemctl", "--user", verb, "--now", _LABEL]]
    for command in commands:
        ran = run(command, Bounds(30))
        if ran.status != 0:
            output = ran.reason or ran.output
            wanted = " && ".join(map(" ".join, commands))
            return f"The service was not {'started' if on else 'stopped'}: {output.strip()[:200]}. Run `{wanted}`."
    return None
