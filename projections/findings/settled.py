"""Which lessons the user has kept or dismissed, and since when. Hooks ask, so this groups nothing itself."""

from collections.abc import Set

import msgspec

from forge.projections.findings import lessons
from forge.projections.findings.finding import Grouping
from forge.projections.queries.turn_names import evidence
from forge.projections.query import Context
from forge.projections.views import dismissed, finding_events, kept_lines, skills


def since(context: Context, project: str | None, grouping: Grouping) -> dict[str, int]:
    """By the id of each group, the time of the first decision on it that still stands in this project."""
    kind, by_message = lessons.KIND.name, grouping.former or {}
    histories = skills.versions_by_skill(context, skills.SkillsParams(cwd=project))
    versions = [each for some in histories if some[-1].cause != "retire" for each in some]
    decisions = [(each.at, each.finding) for each in dismissed.in_order(context, kind) if not each.undone]
    decisions += [(line.at, line.finding) for line in kept_lines.standing(context, kind, project)]
    decisions += [(each.at, finding) for each in versions for finding in each.lessons.split()]
    # A lesson's id is that of its first message, which these sessions need not have had.
    positions = [(at, finding_events.positions(context, kind, finding)) for at, finding in decisions]
    positions += [
        (at, {each.position for each in by_message[finding].occurrences})
        for at, finding in decisions
        if finding in by_message
    ]
    # A notice has the agent commit a skill from its turns, which names no lesson.
    turns = [
        (each.at, {(turn["session"], turn["turn"]) for turn in evidence(context, msgspec.msgpack.decode(each.turns))})
        for each in versions
        if not each.lessons
    ]
    decided: list[tuple[int, Set[object]]] = [*positions, *turns]
    found = {}
    for key, group in grouping.every.items():
        places = {place for each in group.occurrences for place in (each.position, (each.session, each.turn))}
        if times := [at for at, some in decided if not places.isdisjoint(some)]:
            found[key] = min(times)
    return found
