"""One turn for a person to read: what was said, and each call together with its result."""

from collections import Counter
from collections.abc import Iterable
from typing import Required, TypedDict

import msgspec

from forge.events.model import Data, Event, iso
from forge.events.operation import operation
from forge.events.types import failed
from forge.projections import scope
from forge.projections.queries.turn_events import events_of, turns_between
from forge.projections.query import Context, Positive, SessionParams
from forge.projections.text import clipped, preview, without_colour
from forge.projections.view import Placed

_PAGE_ENTRIES = 150
_SPOKEN = {"user/message": "prompt", "assistant/message": "reply", "compaction/summary": "summary"}
Call = tuple[str, int]  # An id and which use of it this is, since some agents number their calls anew in each step.


class TrajectoryParams(SessionParams, kw_only=True):
    turn: Positive
    page: Positive | None = None  # the last one if not given, or past the end


class Said(TypedDict, total=False):
    kind: Required[str]
    text: Required[str]
    name: str  # This and the rest are a call's.
    subject: str
    output: str | None
    failed: bool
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
    page = min(params.page or pages, pages)
    first = (page - 1) * _PAGE_ENTRIES
    return {
        "session": session.id,
        "turn": params.turn,
        "page": page,
        "pages": pages,
        "entries": [
            {"number": number, "at": iso(event.time), **_entry(event, results.get(call))}
            for number, (event, call) in enumerate(entries[first : first + _PAGE_ENTRIES], first + 1)
        ],
    }


def _entries(events: Iterable[Placed]) -> tuple[list[tuple[Event, Call | None]], dict[Call | None, Data]]:
    """What is shown, each with its call if it is one, and the calls' results."""
    entries: list[tuple[Event, Call | None]] = []
    results: dict[Call | None, Data] = {}
    uses: Counter[str] = Counter()
    for _, event in events:
        data = event.data
        if event.type == "tool/call":
            uses[data["call"]] += 1
            entries.append((event, (data["call"], uses[data["call"]])))
        elif event.type == "tool/result":
            results[data["call"], uses[data["call"]] or 1] = data
        elif event.type in _SPOKEN or (event.type == "compaction/end" and not data.get("error")):
            entries.append((event, None))
    return entries, results


def _entry(event: Event, result: Data | None) -> Said:
    data = event.data
    if event.type == "compaction/end":
        return {"kind": "compaction", "text": clipped(data.get("summary") or "", 8000, 2000)}
    if event.type in _SPOKEN:
        return {"kind": _SPOKEN[event.type], "text": clipped(data["text"], 8000, 2000)}
    given = data["input"]
    if not isinstance(text := given.get("command"), str):
        text = "\n".join(f"{name}: {_as_text(value)}" for name, value in given.items())
    return {
        "kind": "call",
        "name": data["name"],
        "subject": preview(given["path"] if isinstance(given.get("path"), str) else text, 200),
        "text": clipped(text, 3000, 1000),
        "output": clipped(without_colour(result["output"]), 2000, 2000) if result else None,
        "failed": bool(result and failed(result)),
        "exitCode": result.get("exitCode") if result else None,
    }


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
