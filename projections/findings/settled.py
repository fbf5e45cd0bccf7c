"""Which lessons the user has kept or dismissed. Hooks ask, so this groups nothing itself."""

import msgspec

from forge.projections.findings import lessons
from forge.projections.findings.finding import Grouping
from forge.projections.queries.turn_names import evidence
from forge.projections.query import Context
from forge.projections.views import dismissed, finding_events, kept_lines, skills


def among(context: Context, project: str | None, grouping: Grouping) -> set[str]:
    """The ids of the groups with a decision that still stands in this project."""
    kind, by_message = lessons.KIND.name, grouping.former or {}
    histories = skills.versions_by_skill(context, skills.SkillsParams(cwd=project))
    versions = [each for some in histories if some[-1].cause != "retire" for each in some]
    findings = {each.finding for each in dismissed.in_order(context, kind) if not each.undone}
    findings |= {line.finding for line in kept_lines.standing(context, kind, project)}
    findings |= {finding for each in versions for finding in each.lessons.split()}
    # A lesson's id is that of its first message, which these sessions need not have had.
    positions = {position for finding in findings for position in finding_events.positions(context, kind, finding)}
    positions |= {each.position for finding in findings & by_message.keys() for each in by_message[finding].occurrences}
    # A notice has the agent commit a skill from its turns, which names no lesson.
    named = (evidence(context, msgspec.msgpack.decode(each.turns)) for each in versions if not each.lessons)
    turns = {(turn["session"], turn["turn"]) for some in named for turn in some}
    return {
        key
        for key, group in grouping.every.items()
        if any(each.position in positions or (each.session, each.turn) in turns for each in group.occurrences)
    }
