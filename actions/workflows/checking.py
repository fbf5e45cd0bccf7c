"""Evaluates a stage's gates in order, and stops at the first that fails."""

import time
from dataclasses import dataclass, field
from typing import Any

from forge.actions.workflows import patterns
from forge.actions.workflows.calling import Caller
from forge.actions.workflows.definition import Stage, Use
from forge.actions.workflows.diagnostics import diagnostic_of, with_short_logs
from forge.actions.workflows.runs import Run
from forge.events.client.shapes import Json
from forge.events.model import digest

_TRANSCRIPT_LAG_SECONDS = 0.25


@dataclass
class Verdict:
    passed: bool = True
    result: Any = None  # of the gate that failed, or of the last checker
    summary: Json | None = None
    outcomes: list[Json] = field(default_factory=list)  # of the checkers that ran


def checker_key(position: int, use: Use) -> str:
    return f"{position}-{digest(use.name + use.clss)}"


def evaluate(run: Run, caller: Caller, index: int, call: Json) -> Verdict:
    stage, folder = run.stages[index], run.logged["workspace"]
    if unread := _unread(run, patterns.files(folder, stage.references)):
        error = "Read these reference files during this stage, then check again."
        return Verdict(False, {"error": error, "files_need_read": unread})
    if absent := [pattern for pattern in stage.outputs if not patterns.matches(folder, pattern)]:
        return Verdict(False, {"error": "No file matches these output patterns.", "failed_patterns": absent})
    verdict = Verdict()
    for position, use in enumerate(stage.checkers):
        outcome = caller.run(stage, use, f"{run.steps[index]['id']}:{checker_key(position, use)}", call)
        verdict.outcomes.append(outcome)
        verdict.passed, verdict.result = outcome["passed"], outcome["result"]
        if not verdict.passed:
            diagnostic = diagnostic_of(verdict.result)
            verdict.summary = diagnostic and _identity(stage, index, position) | diagnostic
            break
    return verdict


def _unread(run: Run, references: list[str]) -> list[str]:
    if run.unread(references):
        time.sleep(_TRANSCRIPT_LAG_SECONDS)
        run.reads.cache_clear()
    return run.unread(references)


def _identity(stage: Stage, index: int, position: int) -> Json:
    return {
        "status": "checker_failed",
        "stage_index": index,
        "stage_name": stage.names[-1],
        "failed_checker_index": position,
        "failed_checker_name": stage.checkers[position].name,
        "failed_checker_class": stage.checkers[position].class_name,
        "remaining_checkers_not_run": len(stage.checkers) - position - 1,
    }


def reported(verdict: Verdict, stage: Stage, tallies: Json, full_output: bool) -> Json:
    """A summary stands in place of the raw result, unless `full_output` asks for both."""
    notes = [outcome["note"] for outcome in verdict.outcomes if outcome.get("note")]
    shown: Json = {"passed": verdict.passed} | ({"notes": notes} if notes else {})
    if verdict.summary:
        shown["failure_summary"] = verdict.summary
    if full_output or not verdict.summary:
        shown["result"] = verdict.result if full_output else with_short_logs(verdict.result)
    if full_output:
        shown["check_info"] = [_info(verdict, *each, tallies) for each in enumerate(stage.checkers)]
    return shown


def _info(verdict: Verdict, position: int, use: Use, tallies: Json) -> Json | None:
    if not (tally := tallies.get(checker_key(position, use))):
        return None
    outcome = next(iter(verdict.outcomes[position:]), {})
    return {
        "checker_name": use.name,
        "checker_class": use.class_name,
        "checked_in_last_run": bool(outcome),
        "last_check_pass": outcome.get("passed"),
        "last_msg": outcome.get("result"),
        "count_pass": tally[0],
        "count_fail": tally[1],
        "count_check": sum(tally),
    }
