"""Whether a finding became rarer once it was kept. This shows a correlation, not a cause."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from forge.events.log.database import as_list
from forge.projections.findings.finding import Group, Occurrence, Result
from forge.projections.findings.identity import KINDS, Mined, WithTeammates
from forge.projections.mining.evidence import FAMILY
from forge.projections.query import Context

Spans = Sequence[tuple[int, float]]  # each from one time up to another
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

    @property
    def sessions_needed(self) -> int | None:
        """How many more would settle it, at the most. None if it is settled, or there is no old rate."""
        if self.verdict("", "") != "too early to say" or not self.before.affected:
            return None
        at_old_rate = math.ceil(MIN_EXPECTED * self.before.sessions / self.before.affected)
        return max(MIN_SESSIONS_AFTER, at_old_rate * (self.after.affected < MIN_EXPECTED)) - self.after.sessions

    def sentence(self, subject: str, dropped: str = "", stayed: str = "") -> str:
        """The answer to "Did it help?". The last two are clauses that go on from the counts, as for `verdict`."""
        before, after = self
        earlier = f"{before.affected or 'none'} of {before.sessions} session{'s' * (before.sessions != 1)}"
        since = f" and {after.affected or 'none'} of {after.sessions} since"
        counts = f"{subject} {earlier if before.sessions else 'no session'} before"
        counts += since if after.sessions else ", and no later session counts yet"
        if needed := self.sessions_needed:
            return f"{counts}; it is too early to say without {needed} more session{'s' * (needed != 1)}."
        if not before.affected:
            return f"{counts}, so there is no earlier rate to compare."
        return ", ".join(filter(None, [counts, self.verdict(dropped, stayed)])) + "."


class Rewriting(Result):
    before: Period
    after: Period
    verdict: str
    answer: str


def measure(
    context: Context, occurrences: list[Occurrence], projects: Iterable[str | None], at: int, retired: Spans = ()
) -> Effect:
    """Counts for some projects' sessions that started before a moment, up to it, and for those that started since.

    A session that started while the remedy was retired did not have it, and so is not among those since.
    """
    starts = context.db.execute(
        f"""SELECT {FAMILY}, min(start_at)
            FROM view_sessions JOIN view_turns USING (session) JOIN sessions ON key = session
            WHERE turn = 1 AND coalesce(project, '') IN (SELECT value FROM json_each(?)) GROUP BY 1""",
        (as_list(project or "" for project in projects),),
    ).fetchall()

    def side(since: bool) -> Period:
        def counts(time: int) -> bool:
            return time >= at and not any(start <= time < end for start, end in retired) if since else time < at

        sessions = {family for family, start in starts if counts(start)}
        return period(sessions, [each for each in occurrences if counts(each.at)])

    return Effect(side(False), side(True))


def period(sessions: set[str], occurrences: list[Occurrence]) -> Period:
    found = [each.family for each in occurrences if each.family in sessions]
    return Period(
        len(sessions), len(set(found)), len(found), round(len(found) / len(sessions), 3) if sessions else None
    )


def occurrences_of(groups: Iterable[Group]) -> list[Occurrence]:
    return list({each for group in groups for each in group.occurrences})


def rewriting(
    context: Context, project: str, finding: str, forged_at: int | None, retired: Spans = ()
) -> Rewriting | None:
    """Whether agents stopped rewriting a script once its tool was forged."""
    if not finding or forged_at is None:
        return None
    kinds = (Mined(context, kind, WithTeammates()) for kind in KINDS if kind.becomes == "tool")
    calls = occurrences_of(group for mined in kinds for group in mined.groups(finding))
    projects = {project, *(call.project for call in calls if call.at < forged_at)}
    effect = measure(context, calls, projects, forged_at, retired)
    verdict = effect.verdict("less often" if effect.after.count else "stopped", "goes on")
    return Rewriting(*effect, verdict, effect.sentence("Agents wrote this by hand in"))
