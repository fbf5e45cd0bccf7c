"""The commands that hosts are given. They name this Python by its path, since a host's PATH may lack it."""

import shlex
import sys
from pathlib import Path

from forge.config import install
from forge.config.paths import HOSTS, Home, moved_folders

INSTALLED = Path(install.__file__).parent
CLI = [sys.executable, "-P", "-m", "forge.cli"]


def hook_words(host: str) -> list[str]:
    home = Home()
    return [sys.executable, "-I", "-S", str(INSTALLED / "hook.py"), host, home.root, *["chosen"] * home.chosen]


def hook_line(host: str) -> str:
    # Were forge uninstalled, Python would exit 2, which tells a host to block the prompt.
    return f"{shlex.join(hook_words(host))} || true"


def is_our_hook(hook: object) -> bool:
    """Whether this entry runs what `hook_line` gives, for any installation, and nothing else."""
    try:
        words = shlex.split(str(hook.get("command"))) if isinstance(hook, dict) else []
    except ValueError:
        return False
    match words[:-2] if words[-2:] == ["||", "true"] else words:
        case (
            [_, "-I", "-S", script, host]
            | [_, "-I", "-S", script, host, _]
            | [_, "-I", "-S", script, host, _, "chosen"]
        ):
            return script.endswith("/forge/config/install/hook.py") and host in HOSTS
    return False


def mcp_server() -> dict[str, object]:
    return {"command": CLI[0], "args": [*CLI[1:], "mcp"], "env": moved_folders()}
