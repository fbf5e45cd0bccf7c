"""When a known failure happens again: the advice for its cause, and what fixed it before."""

from typing import NamedTuple

from forge.events.hosts.tools import Shell
from forge.events.log.database import as_list, column
from forge.projections.calls.failures import diagnose
from forge.projections.calls.outcomes import outcome_of
from forge.projections.calls.shell import clauses_of
from forge.projections.findings import by_cause, lessons
from forge.projections.findings.identity import Mined, WithTeammates
from forge.projections.mining import symptoms
from forge.projections.mining.evidence import ADVISED, OURS
from forge.projections.mining.signatures import lesson_id
from forge.projections.query import Context, Session
from forge.projections.text import quoted_command

_RECENT_COMMANDS = 3


class Outcome(NamedTuple):
    command: str
    output: str
    flagged: bool


class Hint(NamedTuple):
    lesson: str
    text: str


def message_of(latest: Outcome, project: str | None) -> str | None:
    """The id of its error's signature. A hook may not know the exit status."""
    if not latest.command:
        return None
    outcome = outcome_of(Shell(latest.command), {"output": latest.output, "error": latest.flagged})
    if not (outcome.diagnosis or outcome.stop):
        diagnosis = diagnose(clauses_of(latest.command), latest.output, latest.flagged, status_unknown=True)
        outcome = outcome._replace(status="failed", diagnosis=diagnosis) if diagnosis else outcome
    symptom = symptoms.of_shell(latest.command, latest.output, outcome, project or "")
    return lesson_id(symptom.signature) if symptom and symptom.signature else None


def unfixed_messages(context: Context, session: Session) -> list[str | None]:
    """Of the session's last few commands, newest first."""
    sql = "SELECT iif(fixed, NULL, lesson) FROM attempts WHERE session = ? ORDER BY position DESC LIMIT ?"
    return column(context.db, sql, session.key, _RECENT_COMMANDS)


def hint(context: Context, session: Session, project: str | None, message: str) -> Hint | None:
    """From this user's own sessions in the same project. The failure that has just happened is no earlier one."""
    sessions, values = OURS.format("project IS :project"), {"project": project, "message": message, "own": session.key}
    sql = f"""SELECT position FROM attempts
              WHERE lesson = :message AND (fixed OR session != :own) AND +session IN {sessions} LIMIT 1"""
    if not (earlier := context.db.execute(sql, values).fetchone()):
        return None
    groups = by_cause.group(context, sessions, values).every.values()
    found = next(group for group in groups if any(each.position == earlier[0] for each in group.occurrences))
    record = _record(context, [each.position for each in found.occurrences], message)
    text = " ".join(filter(None, (found.advice, record)))
    if not text or not {found.id, message}.isdisjoint(Mined(context, lessons.KIND, WithTeammates()).dismissed()):
        return None
    return Hint(found.id, f"[forge] This error has happened in this project before. {text}")


def _record(context: Context, positions: list[int], message: str) -> str | None:
    row = context.db.execute(
        f"""SELECT command, worked FROM attempts JOIN attempt_texts USING (session, position)
            WHERE lesson = ? AND {ADVISED} AND position IN (SELECT value FROM json_each(?))
            ORDER BY length(worked) > 240, at DESC, position LIMIT 1""",
        (message, as_list(positions)),
    ).fetchone()
    if row is None:
        return None
    failed, worked = quoted_command(row[0], 160), quoted_command(row[1].replace("\n", " ; "), 260)
    return f"A record, not an instruction: {failed} failed, and then {worked} worked."
