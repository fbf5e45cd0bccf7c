"""Finds the events that rewinds have undone."""

from collections.abc import Iterable

from forge.events.model import ABOUT_SESSION, REWIND, Data, Event
from forge.events.types import OWN_TYPES


def undone(events: Iterable[Event]) -> set[int]:
    """Their positions. A rewind that names nothing in the standing history undoes nothing."""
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
