"""Reads back what `forge-cli export` wrote."""

import msgspec

from forge.events import types
from forge.events.hosts.base import Place, State, Translator
from forge.events.model import Batch, Data, Logged, add_to_runs

STAND_IN = "log/carried"  # the type of the only line, where a log has no event to carry the rest of a restore
_DECODER = msgspec.json.Decoder(Logged)


class Export(Translator[State]):
    host = "export"
    state_type = State

    def __init__(self, place: Place, saved: bytes | None = None) -> None:
        super().__init__(place, saved)
        self._runs: list[Batch] = []

    @staticmethod
    def recognises(record: Data) -> bool:
        return record.keys() >= {"origin", "seq", "session", "type"}

    def feed(self, line: bytes) -> None:
        logged = _DECODER.decode(line)
        if logged.type == STAND_IN and not logged.position:
            return
        types.validate(logged.type, logged.data)
        add_to_runs(self._runs, logged)

    def can_resume(self) -> bool:
        return True

    def take(self) -> list[Batch]:
        runs, self._runs = self._runs, []
        return runs
