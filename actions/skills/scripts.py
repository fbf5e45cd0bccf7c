"""The executable files that go with a skill."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from forge.actions.files import read_text
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError, UsageError
from forge.config.paths import checkout_of


def read(workspace: Workspace, given: Sequence[str]) -> dict[str, str]:
    """By name. A byte order mark or a carriage return would keep one from running, so they are dropped."""
    scripts: dict[str, str] = {}
    for path in (Path(workspace.cwd, os.path.expanduser(each)) for each in given):
        if workspace.through_mcp:
            _require_within_reach(workspace, path)
        if path.name in scripts:
            raise UsageError(f"two scripts are named {path.name}")
        if not os.path.isfile(path):
            raise ForgeError("unreadable", f"cannot read {path}: it is not a file", "Check the path.")
        scripts[path.name] = read_text(str(path))
    return scripts


def _require_within_reach(workspace: Workspace, path: Path) -> None:
    """The MCP server runs outside the agent's sandbox, and must not copy for it what it could not read."""
    roots = {Path(each).resolve() for each in (checkout_of(workspace.cwd) or workspace.cwd, tempfile.gettempdir())}
    home, real = Path.home().resolve(), Path(os.path.realpath(path))
    # A folder that holds the home folder gives no reach into that.
    roots = {root for root in roots if not (real.is_relative_to(home) and home.is_relative_to(root))}
    if not any(map(real.is_relative_to, roots)):
        raise ForgeError("forbidden", f"{path} is outside the project", "Put the script in the project or in /tmp.")


def named_in(body: str, names: Iterable[str]) -> str:
    """Hosts show an agent only the text, so a script that it does not name would never be run."""
    unnamed = ", ".join(f"`scripts/{name}`" for name in names if name not in body)
    return f"{body.rstrip()}\n\nIn this skill's folder: {unnamed}." if unnamed and body.strip() else body


def warnings(scripts: dict[str, str]) -> list[str]:
    lacking = (name for name, text in scripts.items() if not text.startswith("#!"))
    return [f"{name} has no #! line, so it must be run through its interpreter" for name in lacking]
