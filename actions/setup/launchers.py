"""The commands that hosts are given. They name this Python by its path, since a host's PATH may lack it."""

import json
import re
import shlex
import sys
from pathlib import Path
from typing import Any

from forge.config import install
from forge.config.hosts import HOSTS
from forge.config.paths import Home, moved_folders

INSTALLED = Path(install.__file__).parent
CLI = [sys.executable, "-P", "-m", "forge.cli"]
HOOK_SCRIPT = "/forge/config/install/hook.py"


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
            return script.endswith(HOOK_SCRIPT) and host in HOSTS
    return False


def filled_text(text: str, host: str) -> str:
    """JSON or JavaScript, with the placeholders that `config/hosts/facts.py` lists replaced."""
    values: dict[str, Any] = {
        "hook_line": hook_line(host),
        "hook_words": hook_words(host),
        "installed": str(INSTALLED),
        "program": CLI[0],
        "arguments": [*CLI[1:], "mcp"],
        "command": [*CLI, "mcp"],
        "variables": moved_folders(),
    }

    def written(found: re.Match[str]) -> str:
        return json.dumps(values[found[1]] + found[2] if found[2] else values[found[1]], ensure_ascii=False)

    return re.sub(rf'"<({"|".join(values)})>([^"]*)"', written, text)


def filled(template: dict[str, object], host: str = "") -> dict[str, Any]:
    return dict(json.loads(filled_text(json.dumps(template), host)))
