"""Gets a query answered: by the daemon, or from the database where no daemon can be had."""

from __future__ import annotations

import os

from forge.config.errors import ForgeError
from forge.config.paths import host_sessions
from forge.events.client import Client

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Callable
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


class Reader(Client):
    """A client for work that writes no file. Its queries go on without a daemon, and its appends still fail."""

    _failure: ForgeError | None = None

    def call(self, method: str, /, on_progress: Callable[[Json], None] | None = None, **params: Any) -> Any:
        if not self._failure:
            try:
                return super().call(method, on_progress, **params)
            except ForgeError as error:
                if error.code not in _NO_DAEMON:
                    raise
                self._failure = error
        if not os.path.exists(self.home.database):
            raise self._failure
        from forge.cli import offline
        from forge.projections.catalog import QUERIES

        if method not in QUERIES:
            raise self._failure
        return offline.answer(self.home, method, params)


class Asker:
    def __init__(self) -> None:
        self._reader = Reader()

    def ask(self, query: str, /, **params: Any) -> Json:
        answer: Json = self._reader.call(query, **params | caller())
        return answer
