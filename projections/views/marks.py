"""Compaction marks: exactly one for each compaction that happened, whichever of its records arrives first."""

from itertools import chain, islice
from typing import Annotated, TypedDict

import msgspec

from forge.events.model import Event, iso
from forge.events.operation import Cli, Command, Tool, operation
from forge.projections import scope
from forge.projections.mining.judge import Judge, ShownTurn
from forge.projections.query import Context, Session, SessionParams
from forge.projections.view import Rows, TurnEvent, View
from forge.projections.views import sessions, turns

MARK_SIZE = 10
PENDING, CONFIRMED, WITHDRAWN = "pending", "confirmed", "withdrawn"


class Mark(msgspec.Struct):
    number: int
    at: int
    turn: int
    status: str
    trigger: str | None = None
    started: bool = False
    hooked: bool = False
    unconfirmable: bool = False  # No transcript will show its boundary, so the agent's going on confirms it.
    mid_turn: bool = False  # Its turn went on after it, and so is also new to the next mark.


class State(msgspec.Struct):
    count: int = 0
    fresh: bool = False  # The latest mark has seen no step yet, so further records may be about it.


def fold(state: State, rows: Rows[Mark], events: list[TurnEvent]) -> None:
    for turn, event in events:
        if event.type == "compaction/start":
            _start(state, rows, turn, event)
        elif event.type == "compaction/end":
            _end(state, rows, turn, event)
        elif state.fresh:
            mark = rows[state.count]
            stepped = event.type == "step/end" and not event.data.get("compaction")
            if stepped or (turn > mark.turn and (mark.unconfirmable or mark.status == CONFIRMED)):
                state.fresh, mark.mid_turn = False, turn == mark.turn
                if mark.status == PENDING:
                    mark.status = CONFIRMED if mark.unconfirmable else WITHDRAWN


def _start(state: State, rows: Rows[Mark], turn: int, event: Event) -> None:
    hook = bool(event.data.get("hook"))
    mark = rows[state.count] if state.fresh else None
    if not mark or (mark.status != PENDING and (mark.hooked if hook else mark.started)):
        mark = _open(state, rows, turn, event)
    mark.trigger = mark.trigger or event.data.get("trigger")
    mark.hooked |= hook
    mark.started |= not hook
    mark.unconfirmable |= bool(event.data.get("unconfirmable"))


def _end(state: State, rows: Rows[Mark], turn: int, event: Event) -> None:
    pending = rows[state.count] if state.fresh and rows[state.count].status == PENDING else None
    mark = pending or _open(state, rows, turn, event)
    mark.trigger = mark.trigger or event.data.get("trigger")
    mark.status = WITHDRAWN if event.data.get("error") else CONFIRMED
    state.fresh = mark.status == CONFIRMED


def _open(state: State, rows: Rows[Mark], turn: int, event: Event) -> Mark:
    state.count, state.fresh = state.count + 1, True
    return rows.add(Mark(state.count, event.time, turn, PENDING))


class MarksParams(SessionParams, kw_only=True):
    history: Annotated[bool, Cli("show every compaction's mark, oldest first")] = False


class ShownMark(TypedDict):
    at: str
    turn: int
    trigger: str | None
    pending: bool
    candidates: list[ShownTurn]


class Marks(TypedDict):
    session: str
    marks: list[ShownMark]


@operation(
    "marks",
    command=Command("marks", "show the turns worth keeping at the latest compaction"),
    tool=Tool("skill_marks", "The turns worth distilling at the latest compaction."),
    session="needed",
    indexed=True,
)
def marks(context: Context, params: MarksParams) -> Marks:
    session = scope.resolve(context.db, params)
    judge = Judge(context, session)
    shown: list[ShownMark] = [
        {
            "at": iso(mark.at),
            "turn": mark.turn,
            "trigger": mark.trigger,
            "pending": mark.status == PENDING,
            "candidates": list(map(judge.shown, held)),
        }
        for mark, held in _filled(context, session, judge, params.history)
    ]
    return {"session": session.id, "marks": shown}


def _filled(context: Context, session: Session, judge: Judge, every: bool) -> list[tuple[Mark, list[turns.Turn]]]:
    """Every mark or the latest, with the turns that it holds."""
    kept = context.rows(VIEW, session, "AND status != ? ORDER BY number", WITHDRAWN)
    pairs = list(zip([None, *kept], kept, strict=False))
    eligible = judge.eligible() if kept else []
    return [(mark, _best(eligible, previous, mark)) for previous, mark in (pairs if every else pairs[-1:])]


def _best(eligible: list[turns.Turn], previous: Mark | None, mark: Mark) -> list[turns.Turn]:
    """Turns since the previous mark first; then in their given order."""
    first_new = previous.turn + (not previous.mid_turn) if previous else 0
    new = (turn for turn in eligible if first_new <= turn.turn <= mark.turn)
    older = (turn for turn in eligible if turn.turn < first_new and turn.turn <= mark.turn)
    return list(islice(chain(new, older), MARK_SIZE))


class Compaction(TypedDict):
    turn: int
    midTurn: bool
    trigger: str | None


class Outline(TypedDict):
    session: str
    contextWindow: int | None
    contextTokens: list[int]
    errors: list[int]
    compactions: list[Compaction]
    marked: list[int]
    candidates: list[int]


@operation("outline", indexed=True)
def outline(context: Context, params: SessionParams) -> Outline:
    """A whole session in few numbers, for a chart. `contextTokens` and `errors` have one for each turn."""
    session = scope.resolve(context.db, params)
    judge = Judge(context, session)
    filled = _filled(context, session, judge, True)
    return {
        "session": session.id,
        "contextWindow": sessions.totals(context, session).context_window,
        "contextTokens": [turn.context_tokens for turn in judge.every_turn],
        "errors": [turn.errors for turn in judge.every_turn],
        "compactions": [{"turn": mark.turn, "midTurn": mark.mid_turn, "trigger": mark.trigger} for mark, _ in filled],
        "marked": sorted({turn.turn for _, held in filled for turn in held}),
        "candidates": [turn.turn for turn in judge.notable()],
    }


VIEW = View("marks", Mark, State, fold)
