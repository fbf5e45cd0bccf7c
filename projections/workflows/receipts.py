"""Trust and approval count only with a receipt: a line in a file under FORGE_HOME, which no event can write."""

import os

from forge.events.model import digest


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
