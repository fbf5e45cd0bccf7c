"""Evaluates a stage's gates in order, up to the first that fails, and says what is shown and stored of the verdict.

A summary is a checker's own complete diagnostic; none is ever made from its logs.
"""

import json
import time
from dataclasses import dataclass, field
from typing import Any, NotRequired, TypedDict

from forge.actions.workflows import patterns
from forge.actions.workflows.checkers.base import Outcome
from forge.actions.workflows.definition import Stage, Use
from forge.actions.workflows.executor import Executor
from forge.actions.workflows.runs import Run
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json
from forge.events.model import digest
from forge.projections.text import clipped

_TRANSCRIPT_LAG_SECONDS = 0.25
_LOGS = ("details", "STDOUT", "STDERR")
_SHOWN_CHARS, _STORED_CHARS = 8000, 8000


@dataclass
class Evaluation:
    passed: bool = True
    result: Any = None  # of the gate that failed, or of the last checker
    summary: Json | None = None
    outcomes: list[Outcome] = field(default_factory=list)  # of the checkers that ran


class Verdict(TypedDict):
    """What is shown of an evaluation. The names are UCAgent's."""

    passed: bool
    notes: NotRequired[list[Any]]
    failure_summary: NotRequired[Json]
    result: NotRequired[Any]
    check_info: NotRequired[list[Json | None]]


def checker_key(position: int, use: Use) -> str:
    return f"{position}-{digest(use.name + use.clss)}"


def evaluate(run: Run, executor: Executor, index: int, call: Json) -> Evaluation:
    stage, folder = run.definitions[index], run.logged.workspace
    if unread := _unread(run, patterns.files(folder, stage.references)):
        error = "Read these reference files during this stage, then check again."
        return Evaluation(False, {"error": error, "files_need_read": unread})
    if absent := [pattern for pattern in stage.outputs if not patterns.matches(folder, pattern)]:
        return Evaluation(False, {"error": "No file matches these output patterns.", "failed_patterns": absent})
    verdict = Evaluation()
    for position, use in enumerate(stage.checkers):
        outcome = executor.run(stage, use, f"{run.stages[index].id}:{checker_key(position, use)}", call)
        verdict.outcomes.append(outcome)
        verdict.passed, verdict.result = outcome.passed, outcome.result
        if not verdict.passed:
            diagnostic = _diagnostic_of(verdict.result)
            identity = {
                "status": "checker_failed",
                "stage_index": index,
                "stage_name": stage.names[-1],
                "failed_checker_index": position,
                "failed_checker_name": use.name,
                "failed_checker_class": use.class_name,
                "remaining_checkers_not_run": len(stage.checkers) - position - 1,
            }
            verdict.summary = diagnostic and identity | diagnostic
            break
    return verdict


def _unread(run: Run, references: list[str]) -> list[str]:
    if run.unread(references):
        time.sleep(_TRANSCRIPT_LAG_SECONDS)
        run.reads.cache_clear()
    return run.unread(references)


def reported(verdict: Evaluation, stage: Stage, tallies: dict[str, tuple[int, int]], full_output: bool) -> Verdict:
    """A summary stands in place of the raw result, unless `full_output` asks for both."""
    shown: Verdict = {"passed": verdict.passed}
    if notes := [outcome.note for outcome in verdict.outcomes if outcome.note]:
        shown["notes"] = notes
    if verdict.summary:
        shown["failure_summary"] = verdict.summary
    if full_output or not verdict.summary:
        shown["result"] = verdict.result if full_output else with_short_logs(verdict.result)
    if full_output:
        shown["check_info"] = [_info(verdict, *each, tallies) for each in enumerate(stage.checkers)]
    return shown


def _info(verdict: Evaluation, position: int, use: Use, tallies: dict[str, tuple[int, int]]) -> Json | None:
    if not (tally := tallies.get(checker_key(position, use))):
        return None
    outcome = next(iter(verdict.outcomes[position:]), None)
    return {
        "checker_name": use.name,
        "checker_class": use.class_name,
        "checked_in_last_run": bool(outcome),
        "last_check_pass": outcome and outcome.passed,
        "last_msg": outcome and outcome.result,
        "count_pass": tally[0],
        "count_fail": tally[1],
        "count_check": sum(tally),
    }


def _diagnostic_of(result: Any) -> Json | None:
    if not isinstance(result, dict):
        return None
    whole = None if "diagnostic" in result or any(key in result for key in _LOGS) else result
    return next(filter(_is_complete, (result.get("diagnostic"), whole)), None)


def _is_complete(found: Any) -> bool:
    parts = (found.get(key) for key in ("error_code", "error", "next_action")) if isinstance(found, dict) else [None]
    return all(part.strip() if isinstance(part, str) else part for part in parts)


def split_stage_args(given: Json | str | None) -> tuple[Json, bool]:
    """What goes on to the checkers, and `full_output`."""
    try:
        found = json.loads(given) if isinstance(given, str) else {} if given is None else given
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict):
        raise ForgeError("invalid_params", "`stage_args` must be a JSON object", "Correct it.")
    if reserved := sorted(found.keys() & {"timeout", "is_complete"}):
        raise ForgeError("invalid_params", f"`stage_args` may not hold `{reserved[0]}`", "Leave it out.")
    if not isinstance(full := found.get("full_output", False), bool):
        raise ForgeError("invalid_params", "`stage_args.full_output` must be true or false", "Give a JSON boolean.")
    return {key: value for key, value in found.items() if key != "full_output"}, full


def with_short_logs(result: Any) -> Any:
    if not isinstance(result, dict):
        return result
    long = {key: text for key in _LOGS if isinstance(text := result.get(key), str) and len(text) > 2 * _SHOWN_CHARS}
    return result | {key: clipped(text, _SHOWN_CHARS, _SHOWN_CHARS) for key, text in long.items()}


def to_store(result: Any) -> Any:
    """Logs are not kept: they can hold anything that a command saw, its environment included."""
    kept = {key: value for key, value in result.items() if key not in _LOGS} if isinstance(result, dict) else result
    return _small(kept)


def summary_to_store(summary: Json | None) -> Json | None:
    return summary and {key: _small(value) for key, value in summary.items()}


def _small(value: Any) -> Any:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return value if len(text) <= _STORED_CHARS else clipped(text, _STORED_CHARS)
