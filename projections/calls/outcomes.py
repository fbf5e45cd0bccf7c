"""How a call ended. An exit status of 0 is not enough: a pipe hides a failure's status, and `|| true` drops it."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

import re2

from forge.events.hosts.calls import call_of, stop_of
from forge.events.hosts.tools import Call, Shell, Stop
from forge.events.model import Data, Event
from forge.events.types import failed
from forge.projections.calls import failures, verdicts, vocabulary
from forge.projections.calls.failures import Diagnosis
from forge.projections.calls.shell import Clause, clauses_of, shows_status

Status = Literal["ok", "failed", "running", "interrupted", "denied", "unknown"]

_STATUSES: dict[Stop, Status] = {
    "declined": "denied", "unpermitted": "denied", "blocked": "denied", "cancelled": "interrupted",
    "timeout": "interrupted", "invalid": "failed", "running": "running",
}  # fmt: skip
# A line that may be a failure's, or a part of what the command was asked to show.
_DOUBTFUL = re2.compile(
    rb'(?im)^\s*(?:\x1b\[[\d;]*m)*(?:[{"]*(?:[\w.@/:-]+ )?(?:error|fatal)"?:|(?:[\w.-]+: )?(?:failed to|cannot'
    rb"|could not|unable to) |(?:[\w-]+ ){1,2}failed\s*$)"
)
_DROPS_STATUS = re.compile(r"\|\| *(?:true\b|:(?!\S)|exit 0|echo\b)")
_DETACHES = re.compile(r"(?<![&>|\\])&[ \t]*(?:$|\n| (?=sleep|echo|disown))")
_SHOWING_ALL = frozenset({"tail", "head", "tee", "cat"})


class Outcome(NamedTuple):
    status: Status
    diagnosis: Diagnosis | None = None  # what went wrong, if the call or a guard said so
    stop: Stop | None = None
    flagged: bool = False  # by its host or its exit status; this is what `signals` counts as an error

    @property
    def line(self) -> str:
        return self.diagnosis.line if self.diagnosis else ""


class Ended(NamedTuple):
    call: Call
    outcome: Outcome


def with_outcomes(events: Iterable[Event]) -> Iterator[tuple[Event, Ended | None]]:
    """Each event; a result comes with its call and its outcome. A later result of a call replaces an earlier one."""
    calls: dict[str, tuple[Call, bool]] = {}
    for event in events:
        data, ended = event.data, None
        if event.type == "tool/call":
            calls[data["call"]] = call_of(data), False
        elif event.type == "tool/result":
            call, late = calls.get(data["call"]) or (Call(), False)
            ended = Ended(call, outcome_of(call, data, late))
            calls[data["call"]] = call, True
        yield event, ended


def outcome_of(call: Call, result: Data, late: bool = False) -> Outcome:
    """`late` says that an earlier result left the call running, so that this one may have little of its output."""
    stop, flagged, output = stop_of(result), failed(result), result["output"]
    if stop and stop not in ("blocked", "timeout") and (stop != "invalid" or isinstance(call, Shell)):
        return Outcome(_STATUSES[stop], None, stop, flagged)
    status = _STATUSES[stop] if stop else "failed" if flagged else "ok"
    if not isinstance(call, Shell):
        return Outcome(status, None if status == "ok" else Diagnosis(failures.complaint(output)), stop, flagged)
    return _of_command(call.command, output, Outcome(status, None, stop, flagged), late)


@lru_cache(maxsize=128)  # Two indexes ask about each result, one after the other.
def _of_command(command: str, output: str, reported: Outcome, late: bool) -> Outcome:
    status, _, stop, flagged = reported
    clauses = clauses_of(command)
    if diagnosis := failures.diagnose(clauses, output, status != "ok"):
        return Outcome(status if stop else "failed", diagnosis, stop, flagged)
    return _unflagged(command, clauses, output, late)


def _unflagged(command: str, clauses: list[Clause], output: str, late: bool) -> Outcome:
    work = [clause for clause in clauses if not vocabulary.is_routine(clause)]
    checks, hidden = any(map(vocabulary.is_check, work)), len(clauses) > 1 and not shows_status(command)
    if work and (line := verdicts.failing_line(output)):
        # Logs and files quote failures, and so does a test of error handling in a run that passes.
        quotes = failures.prints_content(work) or (failures.prints_files(clauses) and not checks)
        passes = len(work) == 1 and verdicts.ends_well(output)
        return Outcome("failed", Diagnosis(line)) if hidden and not (quotes or passes) else Outcome("unknown")
    doubtful = work and _DOUBTFUL.search(output.encode(errors="replace"))
    if doubtful and (_is_cut_short(clauses) or not (checks and verdicts.shows_a_pass(output))):
        return Outcome("unknown")
    if "&" in command and _DETACHES.search(command) and not any(each.heredoc for each in clauses):
        return Outcome("unknown" if len(clauses) > 1 else "running")
    if not hidden:
        return Outcome("ok")
    if _DROPS_STATUS.search(command) or ("2>/dev/null |" in command and not output.strip()):
        return Outcome("unknown")
    # Where the status is hidden, silence means success only if a failure would have been shown.
    sifted = any(clause.piped and clause.program not in _SHOWING_ALL for clause in clauses)
    sifted |= any(clause.writes for clause in work)
    needs_a_verdict = late or (checks and (sifted or (bool(output.strip()) and _is_cut_short(clauses))))
    return Outcome("unknown" if needs_a_verdict and not verdicts.shows_a_pass(output) else "ok")


def _is_cut_short(clauses: list[Clause]) -> bool:
    """A test runner gives its verdict last."""
    return any(map(vocabulary.is_test, clauses)) and any(
        clause.piped and clause.program == "head" for clause in clauses
    )
