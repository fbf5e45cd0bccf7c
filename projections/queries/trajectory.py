"""One turn for a person to read: what was said, and each call together with its result."""

from collections import Counter
from collections.abc import Iterable
from typing import Required, TypedDict

import msgspec

from forge.events.hosts.calls import arguments, call_of
from forge.events.hosts.tools import Shell
from forge.events.model import Data, Event, iso
from forge.events.operation import operation
from forge.projections import scope
from forge.projections.calls.outcomes import Status, outcome_of
from forge.projections.engine.timeline import is_entry
from forge.projections.queries.turn_events import events_of, turns_between
from forge.projections.query import Context, Positive, SessionParams
from forge.projections.text import clipped, preview, without_colour
from forge.projections.view import TurnEvent

_PAGE_ENTRIES = 150
_SPOKEN = {"user/message": "prompt", "assistant/message": "reply", "compaction/summary": "summary"}
Use = tuple[str, int]  # An id and which use of it this is, since some agents number their calls anew in each step.


class TrajectoryParams(SessionParams, kw_only=True):
    turn: Positive
    page: Positive | None = None  # the last one if not given, or past the end
    entry: Positive | None = None  # in place of `page`: the one that has this entry


class Said(TypedDict, total=False):
    kind: Required[str]
    text: Required[str]
    name: str  # This and the rest are a call's.
    subject: str
    output: str | None
    failed: bool
    outcome: Status
    exitCode: int | None


class Entry(Said):
    number: int
    at: str


class Trajectory(TypedDict):
    session: str
    turn: int
    page: int
    pages: int
    entries: list[Entry]


@operation("trajectory", scans=True)
def trajectory(context: Context, params: TrajectoryParams) -> Trajectory:
    session = scope.resolve(context.db, params)
    entries, results = _entries(events_of(context, session, turns_between(context, session, params.turn, params.turn)))
    pages = max(-(-len(entries) // _PAGE_ENTRIES), 1)
    page = min(params.page or -(-(params.entry or 0) // _PAGE_ENTRIES) or pages, pages)
    first = (page - 1) * _PAGE_ENTRIES
    return {
        "session": session.id,
        "turn": params.turn,
        "page": page,
        "pages": pages,
        "entries": [
            {"number": number, "at": iso(event.time), **_entry(event, results.get(call, []))}
            for number, (event, call) in enumerate(entries[first : first + _PAGE_ENTRIES], first + 1)
        ],
    }


def _entries(events: Iterable[TurnEvent]) -> tuple[list[tuple[Event, Use | None]], dict[Use | None, list[Data]]]:
    """What is shown, each with its call if it is one, and the calls' results."""
    entries: list[tuple[Event, Use | None]] = []
    results: dict[Use | None, list[Data]] = {}
    uses: Counter[str] = Counter()
    for _, event in events:
        data = event.data
        if event.type == "tool/call":
            uses[data["call"]] += 1
            entries.append((event, (data["call"], uses[data["call"]])))
        elif event.type == "tool/result":
            results.setdefault((data["call"], uses[data["call"]] or 1), []).append(data)
        elif is_entry(event):
            entries.append((event, None))
    return entries, results


def _entry(event: Event, results: list[Data]) -> Said:
    data = event.data
    if event.type == "compaction/end":
        return {"kind": "compaction", "text": clipped(data.get("summary") or "", 8000, 2000)}
    if event.type in _SPOKEN:
        return {"kind": _SPOKEN[event.type], "text": clipped(data["text"], 8000, 2000)}
    call, result = call_of(data), results[-1] if results else None
    outcome = outcome_of(call, result, late=len(results) > 1) if result else None
    lines = (f"{name}: {_as_text(value)}" for name, value in arguments(data).items())
    text = call.command if isinstance(call, Shell) else "\n".join(lines)
    return {
        "kind": "call",
        "name": data["name"],
        "subject": preview(call.paths[0] if call.paths else text, 200),
        "text": clipped(text, 3000, 1000),
        "output": clipped(without_colour(result["output"]), 2000, 2000) if result else None,
        "failed": bool(outcome and (outcome.flagged or outcome.status == "failed")),
        "outcome": outcome.status if outcome else "unknown",
        "exitCode": result.get("exitCode") if result else None,
    }


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
