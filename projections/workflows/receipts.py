"""Trust and approval count only with a receipt: a line in a file under FORGE_HOME, which no event can write."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress

from forge.events.model import Data, digest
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


def of_decision(nonce: str, approved: bool, work: str) -> str:
    return f"{nonce} {'approved' if approved else 'rejected'} {work}"


def of_completion(stage: LoggedStage) -> str:
    """An id is only what the log says, so the name goes with it."""
    return f"completed {stage.id} {stage.name}"
