"""Failures that recur across sessions, with the advice that would prevent them."""

from forge.events.log.database import as_list
from forge.projections.findings import by_cause, lesson_draft
from forge.projections.findings.finding import (
    Example,
    Finding,
    Fix,
    Group,
    Kind,
    Proposal,
    State,
    spread,
)
from forge.projections.mining.evidence import ADVISED
from forge.projections.query import Context

_EXAMPLES, _FIXES = 5, 3


class Lesson(Finding, kw_only=True):
    signature: str
    advice: str | None
    tokens: int
    skill: str | None
    fixes: list[Fix]


def tokens_of(context: Context, group: Group) -> int:
    """What the failed calls typed and got back, at four characters to a token."""
    sql = """SELECT sum(typed + returned) / 4 FROM attempt_texts CROSS JOIN attempts USING (session, position)
             WHERE position IN (SELECT value FROM json_each(?))"""
    return int(context.db.execute(sql, (as_list(each.position for each in group.occurrences),)).fetchone()[0])


def _describe(context: Context, group: Group, state: State, skill: str | None) -> Lesson:
    sql = f"""SELECT position, command, line, iif({ADVISED}, worked, NULL) AS remedy
              FROM attempt_texts CROSS JOIN attempts USING (session, position)
              WHERE position IN (SELECT value FROM json_each(?)) ORDER BY remedy IS NULL, at DESC, position LIMIT 200"""
    occurrences = {each.position: each for each in group.occurrences}
    rows = context.db.execute(sql, (as_list(occurrences),)).fetchall()
    fixes = [Fix(command, worked) for _, command, _, worked in rows if worked]
    fixes.sort(key=lambda fix: len(fix.failed) + len(fix.worked))
    examples = spread(rows, lambda row: occurrences[row[0]].family, _EXAMPLES)
    tokens = tokens_of(context, group)
    return Lesson(
        **group.fields(KIND.name, state),
        signature=group.title,
        advice=group.advice,
        tokens=tokens,
        skill=skill,
        examples=[
            Example(occurrences[at].session, occurrences[at].turn, command, line) for at, command, line, _ in examples
        ],
        fixes=spread(fixes, lambda fix: fix.worked, _FIXES),
        facts=[f"about {tokens:,} tokens"],
    )


def _draft(lesson: Lesson) -> Proposal:
    return lesson_draft.of(lesson, lesson.advice)


KIND = Kind("lesson", "Lessons", "errors that recur", "skill", by_cause.group, _describe, _draft)
