"""Who asks for an action, and from where."""

import os
import threading
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from forge.events.client import Client
from forge.events.client.shapes import Json, NewEvent
from forge.events.model import DECISIONS
from forge.events.projects import project_of

if TYPE_CHECKING:
    from forge.config.settings import Settings


@dataclass
class Workspace:
    cwd: str
    session: str | None = None
    client: Client = field(default_factory=Client)
    cancelled: threading.Event = field(default_factory=threading.Event)  # set when the caller gives up

    @property
    def project(self) -> str:
        return project_of(self.cwd)

    @property
    def settings(self) -> "Settings":
        from forge.config.settings import SettingsFile

        return SettingsFile(self.client.home.settings).current()

    def ask(self, query: str, /, **params: Any) -> Json:
        variables = {name: value for name, value in os.environ.items() if name.startswith("FORGE_")}
        answer: Json = self.client.call(query, cwd=self.cwd, variables=variables, **params)
        return answer

    def decide(self, events: list[NewEvent]) -> int:
        """Log decisions, all or none. Returns how many were new."""
        return self.client.append(DECISIONS, events)["appended"]
