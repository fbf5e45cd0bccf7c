"""Events that change earlier ones: corrections and rewinds."""

from collections.abc import Iterable

from forge.events.model import ABOUT_SESSION, REWIND, Data, Event
from forge.events.types import OWN_TYPES


class Corrections:
    """An event that supersedes another takes its place, and keeps its id and time."""

    def __init__(self) -> None:
        self.latest: dict[str, Event] = {}  # by the id of the event that was first corrected
        self._originals: dict[str, str] = {}

    def note(self, events: list[Event]) -> None:
        for event in events:
            if event.supersedes:
                original = self._originals[event.id] = self._originals.get(event.supersedes, event.supersedes)
                self.latest[original] = event

    def apply(self, events: list[Event]) -> list[Event]:
        """The events as corrected. Corrections that found their event leave `latest`."""
        if not self._originals:
            return events
        latest = self.latest
        return [
            Event(event.id, new.type, event.time, new.data, None, new.position)
            if (new := latest.pop(event.id, None))
            else event
            for event in events
            if not event.supersedes
        ]


def rewound(events: Iterable[Event]) -> set[int]:
    """The positions that rewinds have undone. One that names nothing in the standing history undoes nothing."""
    positions: list[int] = []  # of the standing history
    ids: list[str] = []
    prompts: list[tuple[int, int]] = []  # the index in those lists, and the ordinal
    found: set[int] = set()
    for event in events:
        if event.type == REWIND:
            start = _start(event.data, ids, prompts)
            found.update(positions[start:])
            del positions[start:], ids[start:]
            prompts = [prompt for prompt in prompts if prompt[0] < start]
        elif event.type not in OWN_TYPES and not event.id.startswith(ABOUT_SESSION):
            if event.type == "user/message":
                prompts.append((len(ids), event.data.get("ordinal", -1)))
            positions.append(event.position)
            ids.append(event.id)
    return found


def _start(rewind: Data, ids: list[str], prompts: list[tuple[int, int]]) -> int:
    if rewind.get("first") in ids:
        return ids.index(rewind["first"])
    if rewind.get("prompts") and prompts:
        return prompts[-rewind["prompts"] :][0][0]
    if "ordinal" in rewind:
        return next((index for index, ordinal in prompts if ordinal >= rewind["ordinal"]), len(ids))
    return len(ids)
