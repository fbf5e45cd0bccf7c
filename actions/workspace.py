"""Who asks for an operation, and from where. Every command loads this, so it imports only what a query needs."""

from __future__ import annotations

import os
from functools import cached_property

from forge.config.errors import ForgeError
from forge.config.paths import is_agents_shell
from forge.events.client import Client

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from threading import Event
    from typing import Any

    from forge.config.settings import Settings
    from forge.events.client.shapes import Json, NewEvent

_NO_DAEMON = ("daemon_unavailable", "daemon_busy", "storage_failed", "disk_full", "forbidden")


class Workspace:
    session_is_named = False  # by the caller, rather than found out for it
    through_mcp = False
    approved: str | None = None  # the question that the user has just said yes to

    def __init__(self, cwd: str, session: str | None = None, client: Client | None = None) -> None:
        self.cwd, self.session, self.client = cwd, session, client or Client()

    def changed(self, **fields: Any) -> Workspace:
        other = Workspace(self.cwd)
        vars(other).update(vars(self), **fields)
        return other

    @cached_property
    def cancelled(self) -> Event:
        """Set when the caller gives up."""
        from threading import Event

        return Event()

    @property
    def project(self) -> str:
        from forge.events.projects import project_of

        return project_of(self.cwd)

    @property
    def settings(self) -> Settings:
        from forge.config.settings import SettingsFile

        return SettingsFile(self.client.home.settings).current()

    def ask(self, query: str, /, **params: Any) -> Any:
        return self.client.call(query, cwd=self.cwd, variables=forge_variables(), **params)

    def decide(self, events: list[NewEvent]) -> int:
        """Log decisions, all or none. Returns how many were new."""
        from forge.events.model import DECISIONS

        return self.client.append(DECISIONS, events)["appended"]


def current_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return os.environ.get("PWD", "/")


def require_person(command: str, advice: str = "Ask the user to run it in a terminal of their own.") -> None:
    if is_agents_shell():
        raise ForgeError("needs_a_person", f"`{command}` is refused in an agent's shell", advice)


def forge_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith("FORGE_") or name == "TZ"}


class ReadingClient(Client):
    """For work that writes no file. Where no daemon can be had, its queries read the database and its appends fail."""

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
        from forge.actions import offline
        from forge.projections.catalog import QUERIES

        if method not in QUERIES:
            raise self._failure
        return offline.answer(self.home, method, params)
