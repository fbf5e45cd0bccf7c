"""Gets a query answered: by the daemon, or from the database where no daemon can be had."""

from __future__ import annotations

import os

from forge.config.errors import ForgeError
from forge.config.paths import host_sessions
from forge.events.client import Client

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from typing import Any

    from forge.actions.workspace import Workspace
    from forge.events.client.shapes import Json

_NO_DAEMON = ("daemon_unavailable", "daemon_busy", "storage_failed", "disk_full", "forbidden")


def caller() -> Json:
    """What the daemon cannot know about this command."""
    try:
        cwd = os.getcwd()
    except FileNotFoundError:
        cwd = os.environ.get("PWD", "/")
    return {"cwd": cwd, "variables": {name: value for name, value in os.environ.items() if name.startswith("FORGE_")}}


def workspace_of(args: Namespace) -> Workspace:
    from forge.actions.workspace import Workspace

    # An action needs a session only to find its turns.
    return Workspace(caller()["cwd"], chosen_session(args) if getattr(args, "turns", None) else None)


def chosen_session(args: Namespace) -> str | None:
    named: str | None = getattr(args, "session", None)
    if named is not None:
        return named
    if len(inherited := host_sessions()) > 1:
        message = f"the environment names several sessions: {', '.join(inherited)}"
        raise ForgeError("ambiguous_session", message, "Give --session.")
    return next(iter(inherited), None)


class Asker:
    def __init__(self) -> None:
        self._client = Client()
        self._daemon_failed = False

    def ask(self, query: str, /, **params: Any) -> Json:
        params |= caller()
        if not self._daemon_failed:
            try:
                answer: Json = self._client.call(query, **params)
                return answer
            except ForgeError as error:
                if error.code not in _NO_DAEMON or not os.path.exists(self._client.home.database):
                    raise
                self._daemon_failed = True
        from forge.cli import offline

        return offline.answer(self._client.home, query, params)
