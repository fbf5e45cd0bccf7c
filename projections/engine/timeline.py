"""Says which turn each event belongs to."""

import msgspec

from forge.events.model import ERASED, REWIND, TOMBSTONE, Data, Event
from forge.events.recent import remember
from forge.events.types import OWN_TYPES
from forge.projections.view import TurnEvent

_ENTRY_TYPES = frozenset({"user/message", "assistant/message", "tool/call", "compaction/summary"})


def is_entry(event: Event) -> bool:
    """Whether a turn's trajectory shows it. A search hit names an entry by its number among these."""
    return event.type in _ENTRY_TYPES or (event.type == "compaction/end" and not event.data.get("error"))


class Timeline(msgspec.Struct, array_like=True):
    turn: int = 0
    held_open: bool = False  # a `turn/start` opened the turn, and it has not ended
    only_prompted: bool = False  # a prompt opened the turn, and nothing has happened since
    openings: dict[str, int] = {}
    calls: dict[str, int] = {}  # calls that have not ended
    step: tuple[str, int, Data] | None = None  # the latest one's id, turn and usage

    def place(self, events: list[Event]) -> list[TurnEvent]:
        numbered = []
        calls = self.calls
        for event in events:
            kind, data = event.type, event.data
            if kind == "tool/call":
                turn = self.openings.get(data.get("turnId", ""), self.turn)
                remember(calls, data["call"], turn, most=128)
            elif kind == "tool/result":
                started = calls.get(data["call"]) if data.get("running") else calls.pop(data["call"], 0)
                turn = started or self.openings.get(data.get("turnId", ""), self.turn)
            elif kind == "user/message":
                if not (self.turn and (self.held_open or data.get("joins"))):
                    self._open(event)
                    self.only_prompted = True
                numbered.append((self.turn, event))
                continue
            elif kind in (ERASED, TOMBSTONE):
                continue
            elif kind in OWN_TYPES or kind == REWIND:
                self.held_open &= kind != REWIND
                numbered.append((0, event))
                continue
            else:
                if kind == "step/end":
                    self.step = (event.id, self.turn, data)
                elif kind == "turn/start":
                    if not self.only_prompted:
                        self._open(event)
                    self.held_open = True
                elif kind == "turn/end":
                    self.held_open = False
                turn = self.turn
            self.only_prompted = False
            numbered.append((turn, event))
        return numbered

    def _open(self, event: Event) -> None:
        self.turn += 1
        remember(self.openings, event.id, self.turn, most=16)
