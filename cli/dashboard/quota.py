"""The expert's quota. Asking for it can take seconds, so a page shows the last answer and waits for none."""

import threading
import time
from typing import NamedTuple

from forge.actions.consult.operations import quota
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json

_FRESH_SECONDS = 30


class Answer(NamedTuple):
    at: float
    quota: Json | None = None
    error: ForgeError | None = None


class QuotaCache:
    def __init__(self, cwd: str) -> None:
        self._workspace = Workspace(cwd)
        self._lock = threading.Lock()
        self._asking: threading.Thread | None = None
        self.answer: Answer | None = None

    def latest(self) -> Answer | None:
        """None until the first answer."""
        with self._lock:
            stale = not self.answer or time.time() - self.answer.at >= _FRESH_SECONDS
            if stale and not (self._asking and self._asking.is_alive()):
                self._asking = threading.Thread(target=self._ask, daemon=True)
                self._asking.start()
        return self.answer

    def _ask(self) -> None:
        try:
            found = quota(self._workspace)
            self.answer = Answer(time.time(), found)
        except ForgeError as error:
            self.answer = Answer(time.time(), error=error)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self._workspace.cancelled.set()
        if self._asking:
            self._asking.join(1)
