"""An event that supersedes another takes its place, and keeps its id and time."""

from forge.events.model import Event


class Corrections:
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
