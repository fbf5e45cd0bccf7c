"""What happened in some turns, read from the log."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import dropwhile

import msgspec

from forge.config.errors import ForgeError
from forge.events.log.database import scalar
from forge.events.model import Data, Event, iso
from forge.events.types import failed
from forge.projections import scope
from forge.projections.engine.history import History
from forge.projections.engine.timeline import Timeline
from forge.projections.query import Context, Positive, Session, SessionParams
from forge.projections.text import clipped, preview, without_colour
from forge.projections.view import Placed
from forge.projections.views import turns

_PAGE_ENTRIES = 150
_LEAD_TURNS = 16  # An earlier turn's late events are told apart only if its start was read.
_SPOKEN = {"user/message": "prompt", "assistant/message": "reply", "compaction/summary": "summary"}
Call = tuple[str, int]  # An id and which use of it this is, since some agents number their calls anew in each step.


def turns_between(context: Context, session: Session, start: int, end: int) -> list[turns.Turn]:
    chosen = context.rows(turns.VIEW, session, "AND turn BETWEEN ? AND ? ORDER BY turn", start, end)
    if not chosen:
        raise ForgeError("turn_not_found", f"session {session.id} has no turn {start}", "See `forge-cli signals`.")
    return chosen


def events_of(context: Context, session: Session, chosen: list[turns.Turn]) -> Iterable[Placed]:
    """Reads from a little before the turns. Where that does not give the events that were counted, from the start."""
    wanted, expected = range(chosen[0].turn, chosen[-1].turn + 1), sum(turn.event_count for turn in chosen)
    for lead in context.rows(turns.VIEW, session, "AND turn = ? AND turn > 1", wanted.start - _LEAD_TURNS):
        sql = "SELECT min(position) - 1 FROM streams JOIN ids ON stream = key WHERE session = ? AND current AND id = ?"
        history = History(context.db, session.key, scalar(context.db, sql, session.key, lead.opening) or 0)
        found = list(_placed(history, wanted, expected, lead))
        if len(found) == expected and found[0][1].id == chosen[0].opening and not _has_stray_result(found):
            return found
    return _placed(History(context.db, session.key), wanted, expected, None)


def _has_stray_result(found: list[Placed]) -> bool:
    """One whose call was not read may belong to a much earlier turn."""
    calls = {event.data["call"] for _, event in found if event.type == "tool/call"}
    return any(event.type == "tool/result" and event.data["call"] not in calls for _, event in found)


def _placed(history: History, wanted: range, expected: int, lead: turns.Turn | None) -> Iterator[Placed]:
    timeline = Timeline(lead.turn - 1 if lead else 0)
    own = (event for run in history if not run.copied for event in run.events)
    for event in dropwhile(lambda event: lead and event.id != lead.opening, own):
        for placed in timeline.place([event]):
            if placed[0] in wanted:
                expected -= 1
                yield placed
        if expected <= 0 and timeline.turn >= wanted.stop:
            return


class TrajectoryParams(SessionParams, kw_only=True):
    turn: Positive
    page: Positive | None = None  # the last one if not given, or past the end


def trajectory(context: Context, params: TrajectoryParams) -> Data:
    """One turn for a person to read: what was said, and each call together with its result."""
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


def _entry(event: Event, result: Data | None) -> Data:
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
        "output": result and clipped(without_colour(result["output"]), 2000, 2000),
        "failed": bool(result and failed(result)),
        "exitCode": result and result.get("exitCode"),
    }


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
