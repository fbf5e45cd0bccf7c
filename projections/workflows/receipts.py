"""Trust and approval count only with a receipt: a line in a file under FORGE_HOME, which no event can write."""

import os

from forge.events.model import Data, digest

# A run's own receipts: that it has a human gate, each step that `complete` passed here, and that it finished.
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


def of_decision(nonce: str, approved: bool, work: str) -> str:
    return f"{nonce} {'approved' if approved else 'rejected'} {work}"


def of_completion(step: Data) -> str:
    """An id is only what the log says, so the name goes with it."""
    return f"completed {step['id']} {step['name']}"
