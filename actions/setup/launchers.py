"""The commands that hosts are given. They name this Python by its path, since a host's PATH may lack it."""

import shlex
import sys
from pathlib import Path

from forge.config import install
from forge.config.paths import Home, moved_folders

INSTALLED = Path(install.__file__).parent
HOOK_MARK = "config/install/hook.py"
CLI = [sys.executable, "-P", "-m", "forge.cli"]


def hook_words(host: str) -> list[str]:
    home = Home()
    return [sys.executable, "-I", "-S", str(INSTALLED / "hook.py"), host, home.root, *["chosen"] * home.chosen]


def hook_line(host: str) -> str:
    # Were forge uninstalled, Python would exit 2, which tells a host to block the prompt.
    return f"{shlex.join(hook_words(host))} || true"


def mcp_server() -> dict[str, object]:
    return {"command": CLI[0], "args": [*CLI[1:], "mcp"], "env": moved_folders()}
