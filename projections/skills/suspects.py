"""The lessons whose errors keep following the load of one skill. The caller sees whether its text is to blame."""

from typing import TypedDict, cast

from forge.events.log.database import as_list
from forge.events.operation import operation
from forge.projections import scope
from forge.projections.findings import lessons
from forge.projections.findings.finding import Group
from forge.projections.findings.identity import Mined
from forge.projections.mining.evidence import FAMILY
from forge.projections.query import Context
from forge.projections.skills.stats import Loaded, UseParams, loads_of
from forge.projections.views import skills

_LATEST = 3  # If so many sessions have loaded it since without the error, it was put right.
# Any other error may be a sound command's answer, such as that nothing is running, unless a remedy shows otherwise.
_WRONG_CALL = ("usage", "program", "module", "variable")


class Suspect(TypedDict):
    skill: str
    lesson: str
    error: str
    sessions: int  # in which the error followed the load
    loaded: int  # the sessions that loaded it since that first happened
    standsOut: bool  # The counts alone tie the error to the skill.
    programs: list[str]  # those that the error blames
    commands: list[str]  # that failed after a load
    advice: str | None
    fixes: list[tuple[str, str]]


class Suspects(TypedDict):
    suspects: list[Suspect]


@operation("skills/suspects", scans=True, indexed=True)
def suspects(context: Context, params: UseParams) -> Suspects:
    sessions, values = scope.sessions_of(params)
    by_skill = {names[0]: loads for names in params.names if names and (loads := loads_of(context, params, names))}
    if not by_skill:
        return {"suspects": []}
    mined = Mined(context, lessons.KIND, params)
    sql = f"""SELECT count(DISTINCT {FAMILY}) FROM view_sessions JOIN sessions ON key = session
              WHERE tool_calls AND session IN {sessions}"""
    (working,), dismissed = context.db.execute(sql, values).fetchone(), mined.dismissed()
    # A skill that was written or changed for an error is measured against it instead.
    histories = skills.versions_by_skill(context, skills.SkillsParams(cwd=params.cwd))
    named = {(each.name, finding) for versions in histories for each in versions for finding in each.lessons.split()}
    meant = {(name, heir) for name, finding in named for heir in mined.heirs(finding)}
    found = (
        _suspect(context, group, skill, loads[::-1], working)
        for group in mined.here.listed.values()
        for skill, loads in by_skill.items()
        if group.id not in dismissed and (skill, group.id) not in meant
    )
    return {"suspects": sorted(filter(None, found), key=lambda each: -each["sessions"])}


def _suspect(context: Context, group: Group, skill: str, loads: list[Loaded], working: int) -> Suspect | None:
    first = {load.session: load for load in reversed(loads)}
    after = [each for each in group.occurrences if each.session in first and first[each.session].at <= each.at]
    hit = {each.family for each in after}
    if len(hit) < 2:
        return None
    since = first[after[0].session].at
    loading = list(dict.fromkeys(load.family for load in loads if load.at >= since or load.family in hit))
    if 2 * len(hit) < max(len(loading), group.sessions) or hit.isdisjoint(loading[-_LATEST:]):
        return None
    turns = {(load.session, load.turn) for load in loads}
    at_once = len({each.family for each in after if (each.session, each.turn) in turns})
    # A skill that most sessions load comes before every error.
    is_rare = 2 * len({load.family for load in loads}) <= working
    lesson = cast(lessons.Lesson, lessons.KIND.describe(context, group._replace(occurrences=after), "open", None))
    sql = "SELECT program, blame FROM symptoms WHERE position IN (SELECT value FROM json_each(?))"
    symptoms = context.db.execute(sql, (as_list(each.position for each in after),)).fetchall()
    if not (lesson.advice or lesson.fixes or any(blame in _WRONG_CALL for _, blame in symptoms)):
        return None
    return {
        "skill": skill,
        "lesson": group.id,
        "error": group.title,
        "sessions": len(hit),
        "loaded": len(loading),
        "standsOut": is_rare and at_once >= max(3, 0.8 * group.sessions),
        "programs": sorted({program for program, _ in symptoms if program}),
        "commands": [each.command for each in lesson.examples],
        "advice": lesson.advice,
        "fixes": [(fix.failed, fix.worked) for fix in lesson.fixes],
    }
