"""Whether agents stopped rewriting a script once its tool was forged."""

from typing import TypedDict

from forge.events.log.database import column
from forge.projections.mining import evidence, needs
from forge.projections.query import Context

_VERDICTS = {None: "too early to say", True: "stopped", False: "goes on"}


class Rewriting(TypedDict):
    before: evidence.Period
    after: evidence.Period
    verdict: str


def since(context: Context, project: str, need_id: str, forged_at: int | None) -> Rewriting | None:
    if not need_id or forged_at is None:
        return None
    known = column(context.db, "SELECT DISTINCT need FROM needs")
    calls = context.db.execute(
        f"""SELECT {evidence.FAMILY}, at, project FROM needs JOIN attempts USING (session, position)
            JOIN view_sessions USING (session) JOIN sessions ON key = session WHERE need = ?""",
        (next((need for need in known if needs.need_id(need) == need_id), None),),
    ).fetchall()
    starts = evidence.session_starts(context, [project, *{call[2] for call in calls if call[1] < forged_at}])
    before, after = evidence.before_and_after(starts, [call[:2] for call in calls], forged_at)
    verdict = _VERDICTS[evidence.has_dropped(before, after)]
    return {
        "before": before,
        "after": after,
        "verdict": "less often" if verdict == "stopped" and after["count"] else verdict,
    }
