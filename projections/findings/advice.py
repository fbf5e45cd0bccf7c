"""A project's confirmed advice, which is all that may be said unasked."""

from typing import NamedTuple

from forge.projections import scope
from forge.projections.findings import by_cause, lessons
from forge.projections.findings.finding import Group
from forge.projections.mining.evidence import OURS
from forge.projections.query import Context


class Advice(NamedTuple):
    lesson: str  # its id
    text: str
    last_at: int
    group: Group  # its occurrences


def confirmed(context: Context, folder: str, before: int | None = None) -> list[Advice]:
    """For the project of a folder, the costliest first, also if dismissed. `before` leaves out what happened since."""
    found = []
    for group in by_cause.group(
        context, OURS.format(scope.IN_PROJECT), scope.project_values(folder), before
    ).listed.values():
        if group.advice:
            found.append(Advice(group.id, group.advice, group.occurrences[-1].at, group))
    return sorted(found, key=lambda each: (-each.group.sessions, -lessons.tokens_of(context, each.group), each.lesson))
