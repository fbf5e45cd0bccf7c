"""What the mining queries share."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import TypedDict, TypeVar

from forge.events.log.database import as_list
from forge.projections.query import Context

Item = TypeVar("Item")

# In SQL over `sessions` and `view_sessions`: a session counts as one with its subagents and its forks.
FAMILY = "coalesce(parent, fork_of, id)"
# In SQL over `attempts`: it has a safe remedy, and the user objected to no part of that, in any session.
# A person speaks to a subagent's parent. There, what names the change counts, and whatever they say next to it.
ADVISED = """(fixed AND NOT EXISTS (
    SELECT 1 FROM changes AS own JOIN changes AS other USING (lesson, kind, new)
    WHERE own.position = attempts.position AND (other.objected OR EXISTS (
        SELECT 1 FROM view_sessions AS child JOIN sessions AS above ON above.id = child.parent
        JOIN objections AS said ON said.session = above.key AND said.at >= other.at
        WHERE child.session = other.session AND iif(said.term IN ('', '*'),
            said.since <= other.at AND (said.term = '*' OR other.position = own.position),
            instr(other.terms, ' ' || said.term || ' '))))))"""
# With fewer sessions since, or fewer expected to be affected at the old rate, an absence could well be chance.
MIN_SESSIONS_AFTER, MIN_EXPECTED = 5, 3
_PROJECTS = 5


def spread(items: Iterable[Item], group: Callable[[Item], Hashable], most: int) -> list[Item]:
    """The first item of each group."""
    firsts: dict[Hashable, Item] = {}
    for item in items:
        firsts.setdefault(group(item), item)
    return list(firsts.values())[:most]


def commonest_first(projects: Iterable[str | None]) -> list[str]:
    return [project for project, _ in Counter(filter(None, projects)).most_common(_PROJECTS)]


class Period(TypedDict):
    sessions: int
    affected: int
    count: int
    perSession: float | None


def before_and_after(starts: dict[str, int], occurrences: list[tuple[str, int]], at: int) -> tuple[Period, Period]:
    """Counts for the sessions that started before a moment, up to it, and for those that started since."""
    sides: list[Period] = []
    for since in (False, True):
        sessions = {family for family, start in starts.items() if (start >= at) == since}
        found = [family for family, time in occurrences if family in sessions and (time >= at) == since]
        rate = round(len(found) / len(sessions), 3) if sessions else None
        sides.append({"sessions": len(sessions), "affected": len(set(found)), "count": len(found), "perSession": rate})
    return sides[0], sides[1]


def has_dropped(before: Period, after: Period) -> bool | None:
    """Whether the share of sessions affected is down by at least half; None while it is too early to say."""
    expected = after["sessions"] * before["affected"] / max(before["sessions"], 1)
    if after["sessions"] < MIN_SESSIONS_AFTER or max(expected, after["affected"]) < MIN_EXPECTED:
        return None
    return bool(2 * after["affected"] <= expected)


def session_starts(context: Context, projects: list[str | None]) -> dict[str, int]:
    """When each session of some projects began."""
    rows = context.db.execute(
        f"""SELECT {FAMILY}, min(start_at)
            FROM view_sessions JOIN view_turns USING (session) JOIN sessions ON key = session
            WHERE turn = 1 AND coalesce(project, '') IN (SELECT value FROM json_each(?)) GROUP BY 1""",
        (as_list(project or "" for project in projects),),
    )
    return dict(rows.fetchall())
