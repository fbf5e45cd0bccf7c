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
from forge.projections.calls.outcomes import Outcome, Status, outcome_of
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
    entry: Positive | None = None  # in place of `page`: the one that has this entry, whose texts are then whole


class Said(TypedDict, total=False):
    kind: Required[str]
    text: Required[str]
    cut: Required[bool]  # a text lacks its middle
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
    failures: list[list[int]]  # for each page, the numbers of its calls that failed


@operation("trajectory", scans=True)
def trajectory(context: Context, params: TrajectoryParams) -> Trajectory:
    session = scope.resolve(context.db, params)
    entries, results = _entries(events_of(context, session, turns_between(context, session, params.turn, params.turn)))
    pages = max(-(-len(entries) // _PAGE_ENTRIES), 1)
    page = min(params.page or -(-(params.entry or 0) // _PAGE_ENTRIES) or pages, pages)
    shown: list[Entry] = []
    failures: list[list[int]] = [[] for _ in range(pages)]
    for at, (event, call) in enumerate(entries):
        ended = results.get(call, [])
        outcome = outcome_of(call_of(event.data), ended[-1], late=len(ended) > 1) if ended else None
        if _failed(outcome):
            failures[at // _PAGE_ENTRIES].append(at + 1)
        if at // _PAGE_ENTRIES == page - 1:
            said = _entry(event, ended, outcome, whole=at + 1 == params.entry)
            if said["text"] or said["kind"] != "reply":
                shown.append({"number": at + 1, "at": iso(event.time), **said})
    return {
        "session": session.id,
        "turn": params.turn,
        "page": page,
        "pages": pages,
        "entries": shown,
        "failures": failures,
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


def _failed(outcome: Outcome | None) -> bool:
    return bool(outcome and (outcome.flagged or outcome.status == "failed"))


def _entry(event: Event, results: list[Data], outcome: Outcome | None, whole: bool) -> Said:
    def fitted(text: str, head: int, tail: int) -> str:
        return text.strip() if whole else clipped(text, head, tail)

    data = event.data
    if event.type != "tool/call":
        text = data["text"] if event.type in _SPOKEN else data.get("summary") or ""
        shown = fitted(text, 8000, 2000)
        return {"kind": _SPOKEN.get(event.type, "compaction"), "text": shown, "cut": shown != text.strip()}
    call = call_of(data)
    every = "\n".join(f"{name}: {_as_text(value)}" for name, value in arguments(data).items())
    text = call.command if isinstance(call, Shell) else every
    # A search may have found its words in any argument, or in what a call printed before it went to the background.
    output = without_colour("\n".join(each["output"] for each in (results if whole else results[-1:])))
    shown, printed = (
        fitted(every if whole and len(arguments(data)) > 1 else text, 3000, 1000),
        fitted(output, 2000, 2000),
    )
    return {
        "kind": "call",
        "name": data["name"],
        "subject": preview(call.paths[0] if call.paths else text, 200),
        "text": shown,
        "output": printed if results else None,
        "cut": not whole and (shown, printed) != (text.strip(), output.strip()),
        "failed": _failed(outcome),
        "outcome": outcome.status if outcome else "unknown",
        "exitCode": results[-1].get("exitCode") if results else None,
    }


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
