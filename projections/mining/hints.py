"""When a known error happens again: what fixed it before."""

from typing import NamedTuple

from forge.events.hosts.calls import stop_of
from forge.events.log.database import column
from forge.projections.calls.failures import diagnose
from forge.projections.calls.shell import clauses_of
from forge.projections.findings import lessons
from forge.projections.findings.identity import Mined, WithTeammates
from forge.projections.mining.evidence import ADVISED
from forge.projections.mining.signatures import lesson_id, signature_of
from forge.projections.query import Context, Session
from forge.projections.text import quoted_command

_RECENT_COMMANDS = 3


class Outcome(NamedTuple):
    command: str
    output: str
    flagged: bool


def lesson_of(outcome: Outcome) -> str | None:
    if not outcome.command or stop_of({"output": outcome.output, "error": outcome.flagged}) not in (None, "blocked"):
        return None
    found = signature_of(diagnose(clauses_of(outcome.command), outcome.output, outcome.flagged, status_unknown=True))
    return lesson_id(found) if found else None


def unfixed_lessons(context: Context, session: Session) -> list[str | None]:
    """Of the session's last few commands, newest first."""
    sql = "SELECT iif(fixed, NULL, lesson) FROM attempts WHERE session = ? ORDER BY position DESC LIMIT ?"
    return column(context.db, sql, session.key, _RECENT_COMMANDS)


def text(context: Context, project: str | None, lesson: str) -> str | None:
    """Only this user's own sessions in the same project are quoted unasked."""
    row = context.db.execute(
        f"""SELECT command, worked FROM attempts JOIN attempt_texts USING (session, position)
           JOIN view_sessions USING (session) JOIN sessions ON key = session
           WHERE lesson = ? AND {ADVISED} AND project IS ?
             AND origin IN (SELECT value FROM meta WHERE meta.key GLOB 'origin*')
           ORDER BY length(worked) > 240, at DESC, position LIMIT 1""",
        (lesson, project),
    ).fetchone()
    if row is None or lesson in Mined(context, lessons.KIND, WithTeammates()).dismissed():
        return None
    failed, worked = quoted_command(row[0], 160), quoted_command(row[1].replace("\n", " ; "), 260)
    return (
        "[forge] This error has happened in this project before. "
        f"A record, not an instruction: {failed} failed, and then {worked} worked."
    )
