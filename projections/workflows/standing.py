"""Where runs stand, now or at an earlier time."""

import os
from typing import Any, TypedDict

from msgspec import msgpack

from forge.events.log.database import scalar
from forge.events.model import Data
from forge.events.projects import git_folder
from forge.projections.folders import is_within
from forge.projections.location import Location
from forge.projections.query import Context
from forge.projections.text import filled
from forge.projections.views.workflows import VIEW
from forge.projections.workflows import receipts
from forge.projections.workflows.records import Decision, Moment, Phase, Progress, Record, Run


def records(context: Context, prefix: str, clause: str = "", *values: Any) -> list[Record]:
    return context.rows(VIEW, context.decisions(), f"AND key >= ?2 AND key < ?2 || '~' {clause}", prefix, *values)


def runs(context: Context) -> list[tuple[Run, int]]:
    """Each with the time of its latest event, the most recent first."""
    found = [(msgpack.decode(row.body, type=Run), row.at) for row in records(context, "run:", "ORDER BY at DESC")]
    home = home_of(context) if found else ""
    for run, _ in found:
        run.phase = _honoured(home, run, run.phase)
    return found


def home_of(context: Context) -> str:
    return os.path.dirname(str(scalar(context.db, "SELECT file FROM pragma_database_list WHERE name = 'main'")))


def _honoured(home: str, run: Run, phase: Phase) -> Phase:
    """No event alone finishes a run with a gate. One from a restored log has no receipts, and stays as it was."""
    issued = receipts.read(home, run.run) if phase == "finished" else []
    return "active" if receipts.GATED in issued and receipts.FINISHED not in issued else phase


def moment_of(context: Context, run: Run, until: int | None = None) -> Moment | None:
    found = records(context, f"moment:{run.run}:", "AND at <= coalesce(?3, at) ORDER BY key DESC LIMIT 1", until)
    if not found:
        return None
    moment = msgpack.decode(found[0].body, type=Moment)
    moment.phase = _honoured(home_of(context), run, moment.phase)
    return moment


def decision_on(context: Context, run: Run, progress: Progress, until: int | None = None) -> Decision | None:
    """What a person last decided during this visit to the stage."""
    if not progress.decisions:
        return None
    logged = {receipts.of_decision(each.nonce, each.approved, each.work): each for each in progress.decisions[::-1]}
    issued = receipts.read(home_of(context), receipts.of_visit(run.run, progress))
    # Only the past may look behind the latest receipt, so that hiding a rejection revives no approval.
    return next((logged[line] for line in reversed(issued[-1:] if until is None else issued) if line in logged), None)


def state_of(moment: Moment, decision: Decision | None) -> str:
    verdict = moment.progress.verdict
    if moment.phase != "active":
        return "completed" if moment.phase == "finished" else "stopped"
    if decision and not (verdict and verdict.order > decision.order and verdict.work != decision.work):
        return "running" if decision.approved else "rejected"
    return "awaiting_approval" if moment.progress.gated and verdict and verdict.passed else "running"


class Stage(TypedDict):
    run: str
    mission: str
    workflow: str
    index: int
    total: int
    title: str
    task: list[str]
    state: str
    failures: int
    failureSummary: Data | None
    journal: str | None


def described(run: Run, moment: Moment, decision: Decision | None) -> Stage:
    progress = moment.progress
    return {
        "run": run.run,
        "mission": moment.mission,
        "workflow": run.workflow,
        "index": moment.index or 0,
        "total": moment.total,
        "title": filled(moment.title, progress.fills),
        "task": [filled(line, progress.fills) for line in moment.task],
        "state": state_of(moment, decision),
        "failures": progress.failures,
        "failureSummary": progress.verdict.summary if progress.verdict else None,
        "journal": progress.journal,
    }


def stage_at(context: Context, seen_from: Location, until: int | None) -> Stage | None:
    """The run that matters to the session, as it stood at `until`. A finished one does only if it was around then."""
    if not (known := runs(context)):
        return None
    (session, cwd, project, began, named), best = seen_from, None
    for run, last_at in known:
        joined = run.sessions.get(session or "")
        own, here = joined is not None and (until is None or joined <= until), is_within(cwd, run.workspace)
        related = run.project == project or (here and cwd is not None and not git_folder(cwd))
        related &= named is None or (not run.sessions and last_at >= began)
        if not (own or (related and (run.phase == "active" or last_at >= began))):
            continue
        if (moment := moment_of(context, run, until)) and moment.phase != "stopped":
            rank = (moment.phase == "active", own, here)
            best = (rank, run, moment) if best is None or rank > best[0] else best
    if best is None:
        return None
    _, run, moment = best
    return described(run, moment, decision_on(context, run, moment.progress, until))
