"""The events of some turns, read from the log."""

from collections.abc import Iterable, Iterator
from itertools import dropwhile

from forge.config.errors import ForgeError
from forge.events.log import ids
from forge.projections.engine.history import History
from forge.projections.engine.timeline import Timeline
from forge.projections.query import Context, Session
from forge.projections.view import TurnEvent
from forge.projections.views import turns

_LEAD_TURNS = 16  # An earlier turn's late events are told apart only if its start was read.


def turns_between(context: Context, session: Session, start: int, end: int) -> list[turns.Turn]:
    chosen = context.rows(turns.VIEW, session, "AND turn BETWEEN ? AND ? ORDER BY turn", start, end)
    if not chosen:
        raise ForgeError("turn_not_found", f"session {session.id} has no turn {start}", "See `forge-cli signals`.")
    return chosen


def events_of(context: Context, session: Session, chosen: list[turns.Turn]) -> Iterable[TurnEvent]:
    """Reads from a little before the turns. Where that does not give the events that were counted, from the start."""
    wanted, expected = range(chosen[0].turn, chosen[-1].turn + 1), sum(turn.event_count for turn in chosen)
    for lead in context.rows(turns.VIEW, session, "AND turn = ? AND turn > 1", wanted.start - _LEAD_TURNS):
        start = min(ids.positions(context.db, session.key, [lead.opening], current=True), default=1)
        history = History(context.db, session.key, start - 1)
        found = list(_numbered(history, wanted, expected, lead))
        if len(found) == expected and found[0][1].id == chosen[0].opening and not _has_stray_result(found):
            return found
    return _numbered(History(context.db, session.key), wanted, expected, None)


def _has_stray_result(found: list[TurnEvent]) -> bool:
    """One whose call was not read may belong to a much earlier turn."""
    calls = {event.data["call"] for _, event in found if event.type == "tool/call"}
    return any(event.type == "tool/result" and event.data["call"] not in calls for _, event in found)


def _numbered(history: History, wanted: range, expected: int, lead: turns.Turn | None) -> Iterator[TurnEvent]:
    timeline = Timeline(lead.turn - 1 if lead else 0)
    own = (event for run in history if not run.copied for event in run.events)
    for event in dropwhile(lambda event: lead and event.id != lead.opening, own):
        for numbered in timeline.place([event]):
            if numbered[0] in wanted:
                expected -= 1
                yield numbered
        if expected <= 0 and timeline.turn >= wanted.stop:
            return
