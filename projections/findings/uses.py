"""What became of a forged tool: whether agents run its script, or write it by hand again."""

from statistics import median
from typing import NamedTuple

from forge.events.log.database import as_list
from forge.projections import scope
from forge.projections.findings import candidates
from forge.projections.findings.candidates.row import CHARS_PER_TOKEN
from forge.projections.findings.identity import Mined, WithTeammates
from forge.projections.mining.needs import USE
from forge.projections.query import Context


class Usage(NamedTuple):
    uses: int | None = None  # None without a script
    rewrites: int | None = None  # None without a candidate
    tokens_saved: int | None = None


def usage(
    context: Context,
    project: str,
    finding: str,
    skill: str | None,
    forged_at: int | None,
    retired: list[tuple[int, float]],
) -> Usage:
    """A use that did not fail saves the typing of the usual call from before, less its own. Output is not counted."""
    if forged_at is None:
        return Usage()
    covered = WithTeammates(cwd=project)
    sessions, values = scope.sessions_of(covered)
    sql = f"SELECT typed, failed FROM needs WHERE need = :use AND at >= :since AND +session IN {sessions}"
    runs = context.db.execute(sql, values | {"use": f"{USE}{skill}", "since": forged_at}).fetchall()
    groups = Mined(context, candidates.KIND, covered).groups(finding) if finding else []
    calls = {each.position: each.at for group in groups for each in group.occurrences}
    sql = "SELECT typed FROM needs WHERE position IN (SELECT value FROM json_each(?))"
    before = [
        typed for (typed,) in context.db.execute(sql, (as_list(call for call in calls if calls[call] < forged_at),))
    ]
    usual = median(before or [0])
    saved = sum(usual - typed for typed, failed in runs if not failed) / CHARS_PER_TOKEN
    since = (at for at in calls.values() if at >= forged_at)
    rewrites = sum(not any(start <= at < end for start, end in retired) for at in since) if finding else None
    return Usage(len(runs), rewrites, max(round(saved), 0)) if skill else Usage(rewrites=rewrites)
