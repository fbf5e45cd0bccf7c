"""How often skills are loaded, and whether those that forge keeps have helped."""

import time
from typing import NamedTuple

import msgspec

from forge.events.log.database import as_list
from forge.events.model import iso
from forge.events.operation import operation
from forge.projections import scope
from forge.projections.findings import lessons
from forge.projections.findings.effect import Effect, Period, measure, occurrences_of
from forge.projections.findings.finding import Group, Result
from forge.projections.findings.identity import KINDS, Mined
from forge.projections.mining.evidence import FAMILY
from forge.projections.queries.turn_names import evidence
from forge.projections.query import Context, ProjectParams
from forge.projections.skills import condition
from forge.projections.views import skills

_STALE_MILLIS = 60 * 24 * 3600 * 1000
_WITHOUT_ERROR = "No recorded error is tied to this skill, so there is nothing to compare."
# A load that failed is none. A plugin's skill is called by its full name, and its text then comes under the short one.
_LOADS = """(SELECT * FROM loads AS one WHERE skill IN (SELECT value FROM json_each(:skills)) AND NOT failed
             AND NOT EXISTS (SELECT 1 FROM loads WHERE session = one.session AND turn = one.turn
                             AND NOT failed AND skill GLOB '*:' || one.skill))"""


class Loaded(NamedTuple):
    session: str
    family: str
    turn: int
    at: int


class Load(Result):
    session: str
    turn: int
    at: str


class Use(Result):
    loads: int
    last_loads: list[Load]
    flags: list[str]


class SkillStats(Use):
    name: str
    scope: str
    project: str | None
    committed_at: str
    measured_from: str
    errors: list[str]
    before: Period
    after: Period
    verdict: str
    sessions_needed: int | None
    answer: str
    problem: str | None


class Stats(Result):
    skills: list[SkillStats]


class UseParams(ProjectParams, kw_only=True):
    names: list[list[str]] = []  # for each skill, its name and then the others that a load may give it


class Uses(Result):
    uses: list[Use]
    projects: list[str]  # those of the sessions that were looked at


@operation("skills/use", indexed=True)
def use(context: Context, params: UseParams) -> Uses:
    """For any skill, forge's or not."""
    uses = [_use(loads_of(context, params, names), None) for names in params.names]
    return Uses(uses, sorted(filter(None, _projects(context, params))))


def _projects(context: Context, covered: ProjectParams) -> set[str | None]:
    sessions, values = scope.sessions_of(covered)
    sql = f"SELECT DISTINCT project FROM view_sessions WHERE session IN {sessions}"
    return {project for (project,) in context.db.execute(sql, values)}


def loads_of(context: Context, covered: ProjectParams, names: list[str], since: int = 0) -> list[Loaded]:
    """The latest first, in a project's sessions as `lessons` takes them: also those of its deleted worktrees."""
    sessions, values = scope.sessions_of(covered)
    sql = f"""SELECT id, {FAMILY}, turn, min(at) FROM {_LOADS} CROSS JOIN view_sessions USING (session)
              JOIN sessions ON key = session WHERE at >= :since AND +session IN {sessions}
              GROUP BY session, turn ORDER BY 4 DESC"""
    return list(map(Loaded._make, context.db.execute(sql, values | {"skills": as_list(names), "since": since})))


def _use(loads: list[Loaded], committed: int | None) -> Use:
    last = loads[0].at if loads else committed
    flags = {"neverLoaded": not loads, "stale": last is not None and time.time() * 1000 - last > _STALE_MILLIS}
    latest = [Load(each.session, each.turn, iso(each.at)) for each in loads[:5]]
    return Use(len(loads), latest, [flag for flag in flags if flags[flag]])


@operation("skills/stats", scans=True, indexed=True)
def stats(context: Context, params: skills.SkillsParams) -> Stats:
    histories = [
        each for each in skills.versions_by_skill(context, params) if params.name or each[-1].cause != "retire"
    ]
    mined = {
        project: [Mined(context, kind, ProjectParams(cwd=project)) for kind in KINDS if kind.becomes == "skill"]
        for project in {versions[-1].project for versions in histories}
    }
    return Stats([_of_skill(context, mined[versions[-1].project], versions, params.cwd) for versions in histories])


def _of_skill(context: Context, kinds: list[Mined], versions: list[skills.Version], cwd: str | None) -> SkillStats:
    latest, covered = versions[-1], ProjectParams(cwd=versions[-1].project)
    committed = next((version.at for version in versions if version.cause != "displaced"), latest.at)
    # One that forge took over to edit it was in use before.
    loads = loads_of(context, covered, [latest.name], 0 if versions[0].cause == "edited" else committed)
    sources = [_sources(context, kinds, versions[:count]) for count in range(1, len(versions) + 1)]
    # An error that a later version took on must not count against the time before it.
    complete = next(each for each, so_far in zip(versions, sources, strict=True) if so_far.keys() >= sources[-1].keys())
    measured_from, occurrences = max(complete.at, committed), occurrences_of(sources[-1].values())
    # A skill of the user's is judged in the projects that had its error, since others would only dilute the rate.
    projects = {each.project for each in occurrences}
    if latest.project or not projects:
        projects = _projects(context, covered)
    effect = measure(context, occurrences, projects, measured_from, skills.retired_spans(versions))
    loaded = sum(each.at >= measured_from for each in loads)
    # An error that went away while the skill was never loaded did not go away because of it.
    verdict = effect.verdict("helped" if loaded else "gone without it", "ineffective")
    used = _use(loads, committed)
    are_errors = all(
        each in mined.here.every
        for mined in kinds
        if sources[-1] and mined.kind is lessons.KIND
        for each in sources[-1]
    )
    subject = (
        "You asked for this in" if not are_errors else "These errors hit" if len(sources[-1]) > 1 else "This error hit"
    )
    return SkillStats(
        loads=used.loads,
        last_loads=used.last_loads,
        flags=used.flags + ["ineffective"] * (verdict == "ineffective"),
        name=latest.name,
        scope="project" if latest.project else "user",
        project=latest.project,
        committed_at=iso(committed),
        measured_from=iso(measured_from),
        errors=sorted({group.title for group in sources[-1].values()}),
        before=effect.before,
        after=effect.after,
        verdict=verdict if occurrences else "no source error",
        sessions_needed=effect.sessions_needed,
        answer=_answer(effect, subject, loaded) if occurrences else _WITHOUT_ERROR,
        problem=condition.problem(versions, cwd),
    )


def _answer(effect: Effect, subject: str, loads: int) -> str:
    if not loads:
        return effect.sentence(subject, "but no agent loaded the skill", "and no agent loaded the skill")
    loaded = f"agents loaded the skill {'once' if loads == 1 else f'{loads} times'}"
    return effect.sentence(subject, f"and {loaded}", f"although {loaded}")


def _sources(context: Context, kinds: list[Mined], versions: list[skills.Version]) -> dict[str, Group]:
    """The findings that a skill names, or else the errors that occurred in its source turns."""
    if named := {finding for version in versions for finding in version.lessons.split()}:
        return {group.id: group for mined in kinds for finding in named for group in mined.groups(finding)}
    names = [turn for version in versions for turn in msgspec.msgpack.decode(version.turns)]
    turns = {(turn["session"], turn["turn"]) for turn in evidence(context, names)}
    groups = (group for mined in kinds if turns and mined.kind is lessons.KIND for group in mined.here.every.values())
    return {
        group.id: group for group in groups if any((each.session, each.turn) in turns for each in group.occurrences)
    }
