"""Errors that recur across sessions, with what then worked."""

import math
from typing import TypedDict

from forge.events.model import iso
from forge.events.operation import Command, Group, Tool, operation
from forge.projections import scope
from forge.projections.mining.evidence import ADVISED, FAMILY, commonest_first, spread
from forge.projections.mining.signatures import LINT_RULE
from forge.projections.mining.triage import Finding, FindingsParams, Triage
from forge.projections.query import Context
from forge.projections.views import dismissed, skills

_EXAMPLES, _FIXES = 5, 3


def _worth(signature: str, families: int, fixed: int) -> float:
    """A known fix counts for more than frequency. A linter states its rule each time, so there is less to learn."""
    return math.sqrt(families) * (1 + min(fixed, 2) / 4) * (0.5 if signature.startswith(LINT_RULE) else 1)


class Fix(TypedDict):
    failed: str
    worked: str


class Lesson(Finding):
    signature: str
    count: int
    skill: str | None
    fixes: list[Fix]


class Lessons(TypedDict):
    lessons: list[Lesson]
    counts: dict[str, int]


@operation(
    "lessons",
    command=Command("lessons", "list the errors that recur, with what then worked", Group.KEEPING),
    tool=Tool("lessons", "Errors that recur across sessions, with what then worked."),
    scans=True,
    indexed=True,
)
def lessons(context: Context, params: FindingsParams) -> Lessons:
    sessions, values = scope.sessions_of(params)
    occurrences = """attempts JOIN attempt_texts USING (session, position)
                     JOIN view_sessions USING (session) JOIN sessions ON key = session"""
    rows = context.db.execute(
        f"""SELECT lesson, count(DISTINCT {FAMILY}) AS families, count(*),
                   count(DISTINCT iif({ADVISED}, {FAMILY}, NULL)), max(at), signature
            FROM {occurrences} WHERE lesson IS NOT NULL AND session IN {sessions} AND lesson = coalesce(:id, lesson)
            GROUP BY lesson HAVING families >= :least""",
        values | {"id": params.id, "least": 1 if params.wants_own_part else 2},
    ).fetchall()
    rows.sort(key=lambda row: (-_worth(row[5], row[1], row[3]), -row[2], row[0]))
    kept = _skills_by_lesson(context, params)
    triage = Triage(dismissed.of_kind(context, "lesson"), kept)
    listed = [row for row in rows if triage.lists(row[0], params)]
    shown: list[Lesson] = []
    for lesson, families, count, _, last_at, signature in listed[: params.limit]:
        found = context.db.execute(
            f"""SELECT {FAMILY}, id, turn, command, line, project, iif({ADVISED}, worked, NULL) AS remedy
                FROM {occurrences}
                WHERE lesson = :id AND session IN {sessions} ORDER BY remedy IS NULL, at DESC, position LIMIT 200""",
            values | {"id": lesson},
        ).fetchall()
        fixed = sorted((row for row in found if row[6]), key=lambda row: len(row[3]) + len(row[6]))
        shown.append({
            "id": lesson,
            "signature": signature,
            "sessions": families,
            "count": count,
            "lastAt": iso(last_at),
            "state": triage.state(lesson),
            "skill": kept.get(lesson),
            "projects": commonest_first(row[5] for row in found),
            "examples": [
                {"session": session, "turn": turn, "command": command, "output": line}
                for _, session, turn, command, line, _, _ in spread(found, lambda row: row[0], _EXAMPLES)
            ],
            "fixes": [{"failed": row[3], "worked": row[6]} for row in spread(fixed, lambda row: row[6], _FIXES)],
        })  # fmt: skip
    return {"lessons": shown, "counts": triage.counts(row[0] for row in rows)}


def _skills_by_lesson(context: Context, params: FindingsParams) -> dict[str, str]:
    histories = skills.versions_by_skill(context, skills.SkillsParams(cwd=params.cwd, all=params.all))
    in_use = (version for versions in histories if versions[-1].cause != "retire" for version in versions)
    return {lesson: version.name for version in in_use for lesson in version.lessons.split()}
