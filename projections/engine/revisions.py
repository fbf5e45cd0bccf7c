"""Events that change earlier ones: corrections and rewinds."""

from collections.abc import Iterable
from typing import NamedTuple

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


class _Node(NamedTuple):
    id: str
    position: int
    ordinal: int | None  # for a prompt
    before: int | None  # the position of the event that it followed


def rewound(events: Iterable[Event]) -> set[int]:
    """The positions that rewinds have undone. One that names nothing in the history undoes nothing."""
    nodes: dict[int, _Node] = {}
    standing: list[_Node] = []
    places: dict[str, int | None] = {"": None}
    for event in events:
        if event.type == REWIND and event.data.get("to") in places:
            standing, position = [], places[event.data["to"]]
            while position is not None:
                standing.append(nodes[position])
                position = nodes[position].before
            standing.reverse()
        elif event.type == REWIND:
            del standing[_start(event.data, standing) :]
        elif event.type not in OWN_TYPES and not event.id.startswith(ABOUT_SESSION):
            ordinal = event.data.get("ordinal", -1) if event.type == "user/message" else None
            node = _Node(event.id, event.position, ordinal, standing[-1].position if standing else None)
            nodes[node.position], places[node.id.partition(":")[0] or ":"] = node, node.position
            standing.append(node)
    return nodes.keys() - {node.position for node in standing}


def _start(rewind: Data, standing: list[_Node]) -> int:
    if (first := rewind.get("first")) in (ids := [node.id for node in standing]):
        return ids.index(first)
    prompts = [(index, node.ordinal) for index, node in enumerate(standing) if node.ordinal is not None]
    if rewind.get("prompts") and prompts:
        return prompts[-rewind["prompts"] :][0][0]
    if "ordinal" in rewind:
        return next((index for index, ordinal in prompts if ordinal >= rewind["ordinal"]), len(ids))
    return len(ids)
