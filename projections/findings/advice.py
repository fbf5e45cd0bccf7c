"""A project's confirmed advice, which is all that may be said unasked."""

from typing import NamedTuple

from forge.projections import scope
from forge.projections.findings import lessons
from forge.projections.findings.finding import Group
from forge.projections.query import Context

# Recorded on this installation, and in the project itself: a session that names no folder is not known to be.
_OURS = f"""(SELECT session FROM view_sessions JOIN sessions ON key = session
             WHERE {scope.IN_PROJECT} AND origin IN (SELECT value FROM meta WHERE meta.key GLOB 'origin*'))"""


class Advice(NamedTuple):
    lesson: str  # its id
    text: str
    sessions: int
    failures: int
    tokens: int
    last_at: int
    group: Group  # its occurrences


def confirmed(context: Context, folder: str, before: int | None = None) -> list[Advice]:
    """For the project of a folder, the costliest first, also if dismissed. `before` leaves out what happened since."""
    found = []
    for whole in lessons.KIND.group(context, _OURS, scope.project_values(folder)).listed.values():
        group = whole._replace(occurrences=[each for each in whole.occurrences if before is None or each.at < before])
        if group.sessions > 1 and (text := lessons.advice_for(context, group)):
            cost = group.sessions, len(group.occurrences), lessons.tokens_of(context, group)
            found.append(Advice(group.id, text, *cost, group.occurrences[-1].at, group))
    return sorted(found, key=lambda each: (-each.sessions, -each.tokens, each.lesson))
