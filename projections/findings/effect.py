"""Whether a finding became rarer once it was kept. This shows a correlation, not a cause."""

import time
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from forge.events.log.database import as_list
from forge.events.model import iso
from forge.events.operation import Tool, operation
from forge.projections import scope
from forge.projections.findings.finding import Group, Occurrence, Result
from forge.projections.findings.identity import KINDS, Mined, WithTeammates
from forge.projections.mining.evidence import FAMILY
from forge.projections.queries.turn_names import evidence
from forge.projections.query import Context, ProjectParams
from forge.projections.views import skills

_STALE_MILLIS = 60 * 24 * 3600 * 1000
# With fewer sessions since, or fewer expected to be affected at the old rate, an absence could well be chance.
MIN_SESSIONS_AFTER, MIN_EXPECTED = 5, 3


class Period(Result):
    sessions: int
    affected: int
    count: int
    per_session: float | None


class Effect(NamedTuple):
    before: Period
    after: Period

    @property
    def expected(self) -> float:
        """How many of the later sessions would have been affected at the old rate."""
        return self.after.sessions * self.before.affected / max(self.before.sessions, 1)

    def verdict(self, dropped: str, stayed: str) -> str:
        """Whether the share of sessions affected is down by at least half."""
        if self.after.sessions < MIN_SESSIONS_AFTER or max(self.expected, self.after.affected) < MIN_EXPECTED:
            return "too early to say"
        return dropped if 2 * self.after.affected <= self.expected else stayed


class Rewriting(Result):
    before: Period
    after: Period
    verdict: str


class Load(Result):
    session: str
    turn: int
    at: str


class SkillStats(Result):
    name: str
    scope: str
    project: str | None
    committed_at: str
    measured_from: str
    loads: int
    last_loads: list[Load]
    errors: list[str]
    before: Period
    after: Period
    verdict: str
    flags: list[str]


class Stats(Result):
    skills: list[SkillStats]


def measure(context: Context, occurrences: list[Occurrence], projects: Iterable[str | None], at: int) -> Effect:
    """Counts for some projects' sessions that started before a moment, up to it, and for those that started since."""
    starts = context.db.execute(
        f"""SELECT {FAMILY}, min(start_at)
            FROM view_sessions JOIN view_turns USING (session) JOIN sessions ON key = session
            WHERE turn = 1 AND coalesce(project, '') IN (SELECT value FROM json_each(?)) GROUP BY 1""",
        (as_list(project or "" for project in projects),),
    ).fetchall()

    def side(since: bool) -> Period:
        sessions = {family for family, start in starts if (start >= at) == since}
        return period(sessions, [each for each in occurrences if (each.at >= at) == since])

    return Effect(side(False), side(True))


def period(sessions: set[str], occurrences: list[Occurrence]) -> Period:
    found = [each.family for each in occurrences if each.family in sessions]
    return Period(
        len(sessions), len(set(found)), len(found), round(len(found) / len(sessions), 3) if sessions else None
    )


def _occurrences(groups: Iterable[Group]) -> list[Occurrence]:
    return list({each for group in groups for each in group.occurrences})


def rewriting(context: Context, project: str, finding: str, forged_at: int | None) -> Rewriting | None:
    """Whether agents stopped rewriting a script once its tool was forged."""
    if not finding or forged_at is None:
        return None
    kinds = (Mined(context, kind, WithTeammates()) for kind in KINDS if kind.becomes == "tool")
    calls = _occurrences(group for mined in kinds for group in mined.groups(finding))
    effect = measure(context, calls, {project, *(call.project for call in calls if call.at < forged_at)}, forged_at)
    return Rewriting(*effect, effect.verdict("less often" if effect.after.count else "stopped", "goes on"))


@operation(
    "skills/stats",
    command="skills stats",
    tool=Tool("skill_stats", "Whether each skill is loaded and its error got rarer."),
    scans=True,
    indexed=True,
)
def stats(context: Context, params: skills.SkillsParams) -> Stats:
    histories = [
        each for each in skills.versions_by_skill(context, params) if params.name or each[-1].cause != "retire"
    ]
    mined = {
        project: [Mined(context, kind, ProjectParams(cwd=project)) for kind in KINDS if kind.becomes == "skill"]
        for project in {versions[-1].project for versions in histories}
    }
    return Stats([_of_skill(context, mined[versions[-1].project], versions) for versions in histories])


def _of_skill(context: Context, kinds: list[Mined], versions: list[skills.Version]) -> SkillStats:
    db, latest = context.db, versions[-1]
    committed = next((version.at for version in versions if version.cause == "commit"), latest.at)
    # The project's sessions, as `lessons` takes them: also those of its deleted worktrees, and of other clones.
    sessions, values = scope.sessions_of(ProjectParams(cwd=latest.project))
    loads = db.execute(
        f"""SELECT id, turn, at FROM loads JOIN sessions ON key = session
            WHERE skill = :skill AND at >= :since AND session IN {sessions} ORDER BY at DESC""",
        values | {"skill": latest.name, "since": committed},
    ).fetchall()
    sources = [_sources(context, kinds, versions[:count]) for count in range(1, len(versions) + 1)]
    # An error that a later version took on must not count against the time before it.
    complete = next(each for each, so_far in zip(versions, sources, strict=True) if so_far.keys() >= sources[-1].keys())
    measured_from, occurrences = max(complete.at, committed), _occurrences(sources[-1].values())
    # A skill of the user's is judged in the projects that had its error, since others would only dilute the rate.
    projects = {each.project for each in occurrences}
    if latest.project or not projects:
        covered = db.execute(f"SELECT DISTINCT project FROM view_sessions WHERE session IN {sessions}", values)
        projects = {project for (project,) in covered}
    effect = measure(context, occurrences, projects, measured_from)
    # An error that went away while the skill was never loaded did not go away because of it.
    dropped = "helped" if loads else "gone without it"
    verdict = effect.verdict(dropped, "ineffective") if occurrences else "no source error"
    flags = {
        "neverLoaded": not loads,
        "stale": time.time() * 1000 - (loads[0][2] if loads else committed) > _STALE_MILLIS,
        "ineffective": verdict == "ineffective",
    }
    return SkillStats(
        name=latest.name,
        scope="project" if latest.project else "user",
        project=latest.project,
        committed_at=iso(committed),
        measured_from=iso(measured_from),
        loads=len(loads),
        last_loads=[Load(session, turn, iso(at)) for session, turn, at in loads[:5]],
        errors=sorted({group.title for group in sources[-1].values()}),
        before=effect.before,
        after=effect.after,
        verdict=verdict,
        flags=[flag for flag, applies in flags.items() if applies],
    )


def _sources(context: Context, kinds: list[Mined], versions: list[skills.Version]) -> dict[str, Group]:
    """The findings that a skill names, or else those that occurred in its source turns."""
    if named := {finding for version in versions for finding in version.lessons.split()}:
        return {group.id: group for mined in kinds for finding in named for group in mined.groups(finding)}
    names = [turn for version in versions for turn in msgspec.msgpack.decode(version.turns)]
    turns = {(turn["session"], turn["turn"]) for turn in evidence(context, names)}
    groups = (group for mined in kinds if turns for group in mined.here.every.values())
    return {
        group.id: group for group in groups if any((each.session, each.turn) in turns for each in group.occurrences)
    }
