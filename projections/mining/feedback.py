"""Whether a skill is loaded, and whether its error became rarer. This shows a correlation, not a cause."""

import time
from typing import TypedDict

import msgspec

from forge.events.log.database import as_list, column
from forge.events.model import iso
from forge.events.operation import Tool, operation
from forge.projections import scope
from forge.projections.mining import evidence
from forge.projections.query import Context, ProjectParams
from forge.projections.views import skills

_STALE_MILLIS = 60 * 24 * 3600 * 1000
_VERDICTS = {None: "too early to say", True: "helped", False: "ineffective"}


class Load(TypedDict):
    session: str
    turn: int
    at: str


class Effect(TypedDict):
    name: str
    scope: str
    project: str | None
    committedAt: str
    measuredFrom: str
    loads: int
    lastLoads: list[Load]
    errors: list[str]
    before: evidence.Period
    after: evidence.Period
    verdict: str
    flags: list[str]


class Effects(TypedDict):
    skills: list[Effect]


@operation(
    "skills/stats",
    command="skills stats",
    tool=Tool("skill_stats", "Whether each skill is loaded and its error got rarer."),
    scans=True,
    indexed=True,
)
def stats(context: Context, params: skills.SkillsParams) -> Effects:
    histories = skills.versions_by_skill(context, params)
    return {"skills": [_of_skill(context, each) for each in histories if params.name or each[-1].cause != "retire"]}


def _of_skill(context: Context, versions: list[skills.Version]) -> Effect:
    db, latest = context.db, versions[-1]
    committed = next((version.at for version in versions if version.cause == "commit"), latest.at)
    # The project's sessions, as `lessons` takes them: also those of its deleted worktrees, and of other clones.
    sessions, values = scope.sessions_of(ProjectParams(cwd=latest.project))
    loads = db.execute(
        f"""SELECT id, turn, at FROM loads JOIN sessions ON key = session
            WHERE skill = :skill AND at >= :since AND session IN {sessions} ORDER BY at DESC""",
        values | {"skill": latest.name, "since": committed},
    ).fetchall()
    lessons = _source_lessons(context, versions)
    # An error that a later version took on must not count against the time before it.
    complete = (each for at, each in enumerate(versions, 1) if _source_lessons(context, versions[:at]) >= lessons)
    measured_from = max(next(complete).at, committed)
    occurrences = db.execute(
        f"""SELECT {evidence.FAMILY}, at, project, signature FROM attempts JOIN attempt_texts USING (session, position)
            JOIN view_sessions USING (session) JOIN sessions ON key = session
            WHERE lesson IN (SELECT value FROM json_each(:lessons)) AND session IN {sessions}""",
        values | {"lessons": as_list(lessons)},
    ).fetchall()
    # A skill of the user's is judged in the projects that had its error, since others would only dilute the rate.
    projects = list({row[2] for row in occurrences})
    if latest.project or not projects:
        covered = db.execute(f"SELECT DISTINCT project FROM view_sessions WHERE session IN {sessions}", values)
        projects = [project for (project,) in covered]
    starts = evidence.session_starts(context, projects)
    before, after = evidence.before_and_after(starts, [row[:2] for row in occurrences], measured_from)
    verdict = _VERDICTS[evidence.has_dropped(before, after)] if occurrences else "no source error"
    flags = {
        "neverLoaded": not loads,
        "stale": time.time() * 1000 - (loads[0][2] if loads else committed) > _STALE_MILLIS,
        "ineffective": verdict == "ineffective",
    }
    return {
        "name": latest.name,
        "scope": "project" if latest.project else "user",
        "project": latest.project,
        "committedAt": iso(committed),
        "measuredFrom": iso(measured_from),
        "loads": len(loads),
        "lastLoads": [{"session": session, "turn": turn, "at": iso(at)} for session, turn, at in loads[:5]],
        "errors": sorted({row[3] for row in occurrences}),
        "before": before,
        "after": after,
        # An error that went away while the skill was never loaded did not go away because of it.
        "verdict": "gone without it" if verdict == "helped" and not loads else verdict,
        "flags": [flag for flag, applies in flags.items() if applies],
    }


def _source_lessons(context: Context, versions: list[skills.Version]) -> set[str]:
    """Those that it names, or else the errors of its source turns."""
    if named := {lesson for version in versions for lesson in version.lessons.split()}:
        return named
    sql = """SELECT lesson FROM sessions JOIN view_turns ON session = key JOIN attempts USING (session, turn)
             WHERE id = ? AND opening = ? AND lesson IS NOT NULL"""
    turns = [turn for version in versions for turn in msgspec.msgpack.decode(version.turns)]
    return {lesson for turn in turns for lesson in column(context.db, sql, turn["session"], turn["id"])}
