"""Why a turn is worth distilling."""

from collections import defaultdict

from forge.projections.mining.evidence import FAMILY
from forge.projections.mining.symptoms import BLAMELESS
from forge.projections.query import Context, Session

WEIGHTS = {"fix": 8, "recurringError": 4, "correction": 3, "procedure": 2}
# A procedure has this many commands that are not browsing or everyday git, and its last one worked.
PROCEDURE_COMMANDS = 15


def reasons_by_turn(context: Context, session: Session) -> dict[int, list[str]]:
    db = context.db
    found: dict[int, list[str]] = defaultdict(list)
    for turn, fixed, recurs in db.execute(
        f"""WITH ours AS (
                SELECT {FAMILY} AS family, project FROM view_sessions JOIN sessions ON key = session WHERE key = ?1),
            own AS MATERIALIZED (SELECT DISTINCT lesson FROM attempts WHERE session = ?1),
            recurring AS MATERIALIZED (SELECT lesson FROM own WHERE EXISTS (
                SELECT 1 FROM attempts AS other
                JOIN view_sessions USING (session) JOIN sessions ON key = other.session, ours
                WHERE other.lesson = own.lesson AND {FAMILY} != ours.family AND view_sessions.project IS ours.project))
            SELECT turn, max(fixed), max(lesson IN recurring)
            FROM attempts JOIN symptoms USING (session, position)
            WHERE session = ?1 AND lesson IS NOT NULL AND (fixed OR blame NOT IN {BLAMELESS}) GROUP BY turn""",
        (session.key,),
    ):
        found[turn] += ["fix"] * fixed + ["recurringError"] * recurs
    for (turn,) in db.execute("SELECT turn FROM corrections WHERE session = ?", (session.key,)):
        found[turn].append("correction")
    sql = "SELECT turn, count(*), max(position), failed FROM attempts WHERE session = ? AND works GROUP BY turn"
    for turn, commands, _, last_failed in db.execute(sql, (session.key,)):
        if commands >= PROCEDURE_COMMANDS and not last_failed:
            found[turn].append("procedure")
    return found
