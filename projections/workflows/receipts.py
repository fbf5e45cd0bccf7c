"""Trust and approval count only with a receipt: a line in a file under FORGE_HOME, which no event can write."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress

from forge.events.model import Data, Event, digest
from forge.projections.workflows.records import LoggedStage, Progress

# A run's own receipts: that it has a human gate, each stage that `complete` passed here, and that it finished.
GATED, FINISHED = "gated", "finished"


def path_for(home: str, subject: str) -> str:
    return os.path.join(home, "workflows", f"{digest(subject)}.receipts")


def read(home: str, subject: str) -> list[str]:
    """Oldest first."""
    try:
        with open(path_for(home, subject), encoding="utf-8") as file:
            return file.read().splitlines()
    except FileNotFoundError:
        return []


def read_json(home: str, subject: str) -> Iterator[Data]:
    """The latest first."""
    for line in reversed(read(home, subject)):
        with suppress(ValueError):  # a line that a crash cut short
            yield json.loads(line)


def of_visit(run: str, progress: Progress) -> str:
    """The subject of the decisions on one visit to a stage."""
    return f"{run}:{progress.stage}:{progress.visit}"


def of_offers(visit: str, decisions: int) -> str:
    """The subject of what a person was shown. A decision ends the review."""
    return f"offered:{visit}:{decisions}"


def subjects_of(run: str, events: list[Event]) -> Iterator[str]:
    """All that a run with these events may have receipts under."""
    yield run
    decided = sum(event.type == "stage/decided" for event in events)
    for event in (event for event in events if event.type == "stage/entered"):
        yield (visit := of_visit(run, Progress(event.data["stage"], visit=event.id)))
        yield from (of_offers(visit, count) for count in range(decided + 1))


def of_decision(nonce: str, approved: bool, work: str) -> str:
    return f"{nonce} {'approved' if approved else 'rejected'} {work}"


def of_completion(stage: LoggedStage) -> str:
    """An id is only what the log says, so the name goes with it."""
    return f"completed {stage.id} {stage.name}"
