"""What a session's agent has been told so far, and the compactions since."""

import msgspec

from forge.events.model import Event
from forge.projections.view import Rows, TurnEvent, View

_LAG_MILLIS = 60_000


class Reminded(msgspec.Struct):
    only: int = 0
    watched: bool = False  # whether a baseline has set the session's old history apart
    old_steps: int = 0
    # Each track counts from the totals at its last notice.
    steps: int = 0
    tool_calls: int = 0
    last_turn: str | None = None  # the opening of the newest turn that is not news
    work_notices: int = 0
    segment: int = 0
    hinted: bool = False
    compacting: bool = False
    compacted: bool = False  # No step has followed the latest compaction, so the context's size is not known.
    unbriefed_at: int | None = None
    briefed_at: int | None = None
    briefed_ahead: bool = False  # The brief came before the transcript's record of its compaction.


class State(msgspec.Struct):
    awaits_step: bool = False  # so that most steps need not load the row


def fold(state: State, rows: Rows[Reminded], events: list[TurnEvent]) -> None:
    for _turn, event in events:
        kind = event.type
        if kind == "step/end" and state.awaits_step and not event.data.get("compaction"):
            row = rows[0]
            row.compacting = row.compacted = row.briefed_ahead = False
        elif kind in ("notice/given", "compaction/start", "compaction/end"):
            row = rows.get(0) or rows.add(Reminded())
            (_given if kind == "notice/given" else _compaction)(row, event)
        else:
            continue
        state.awaits_step = row.compacting or row.compacted


def _compaction(row: Reminded, event: Event) -> None:
    row.compacting = event.type == "compaction/start"
    if event.data.get("unconfirmable") or not (row.compacting or event.data.get("error")):
        row.segment, row.hinted, row.compacted = row.segment + 1, False, True
        just_briefed = row.briefed_at is not None and 0 <= row.briefed_at - event.time < _LAG_MILLIS
        if not (row.briefed_ahead or just_briefed):
            row.unbriefed_at = event.time


def _given(row: Reminded, event: Event) -> None:
    data = event.data
    row.steps, row.tool_calls = data.get("steps", row.steps), data.get("toolCalls", row.tool_calls)
    row.last_turn = data.get("lastTurn", row.last_turn)
    match data["kind"]:
        case "baseline":
            row.watched, row.old_steps = True, row.steps
            if (row.unbriefed_at or 0) < data.get("before", 0):
                row.unbriefed_at = None
        case "work":
            row.work_notices += 1
        case "pressure":
            row.hinted = True
        case "brief":
            row.briefed_ahead = row.unbriefed_at is None
            row.compacted |= row.briefed_ahead
            row.unbriefed_at, row.briefed_at = None, event.time


def with_event(row: Reminded, event: Event) -> Reminded:
    """The row as it will be once a notice's event is in the log."""
    _given(row := msgspec.structs.replace(row), event)
    return row


VIEW = View("reminded", Reminded, State, fold, over="own sessions")
