"""The turn index: one row of counts for each turn."""

import msgspec

from forge.config.settings import Settings
from forge.events.model import Data, iso
from forge.events.types import failed
from forge.projections import scope
from forge.projections.query import Context, Positive, Query, SessionParams
from forge.projections.text import preview
from forge.projections.view import Placed, Rows, View
from forge.projections.views import sessions


class Turn(msgspec.Struct):
    turn: int
    opening: str  # the id that decisions name the turn by
    start_at: int
    last_at: int
    end_at: int | None = None
    prompt: str = ""
    event_count: int = 0
    steps: int = 0
    tool_calls: int = 0
    errors: int = 0
    context_chars: int = 0
    context_tokens: int = 0
    output_tokens: int = 0
    last_output_tokens: int = 0


class State(msgspec.Struct):
    latest: int = 0


def fold(state: State, rows: Rows[Turn], events: list[Placed]) -> None:
    row = None
    for number, event in events:
        if not number:
            continue
        if number > state.latest:
            if (before := rows.get(state.latest)) and before.end_at is None:
                before.end_at = before.last_at
            state.latest = number
            row = rows.add(Turn(number, event.id, event.time, event.time))
        elif row is None or row.turn != number:
            row = rows[number]
        kind, data = event.type, event.data
        row.event_count += 1
        if kind == "tool/call":
            row.tool_calls += 1
        elif kind == "tool/result":
            row.errors += failed(data)
        elif kind == "step/end":
            if data.get("compaction"):
                continue
            row.steps += 1
            row.last_output_tokens = 0
            _use(row, data)
            # The host went on by itself, after a hook or a background task.
            row.end_at = None
        elif kind == "user/message":
            row.context_chars += data.get("chars", len(data["text"]))
            row.prompt = row.prompt or preview(data["text"])
        elif kind == "turn/end":
            row.end_at = event.time
        elif kind != "assistant/message":
            continue
        row.last_at = max(row.last_at, event.time)


def restep(rows: Rows[Turn], turn: int, _: Data, new: Data) -> None:
    if turn:
        _use(rows[turn], new)


def _use(row: Turn, usage: Data) -> None:
    outputs = usage.get("outputTokens") or 0
    row.output_tokens += outputs - row.last_output_tokens
    row.context_tokens, row.last_output_tokens = usage.get("inputTokens") or 0, outputs


def reasons(turn: Turn, settings: Settings) -> list[str]:
    """Why a turn is worth distilling; empty if it is not."""
    reached = {
        "toolCalls": turn.tool_calls >= settings.candidate_tool_calls,
        "errors": turn.errors >= settings.candidate_errors,
        "contextChars": turn.context_chars >= settings.ctx_signal_chars,
    }
    return [reason for reason, applies in reached.items() if applies]


def shown(turn: Turn, settings: Settings) -> Data:
    why = reasons(turn, settings)
    return {
        "turn": turn.turn,
        "id": turn.opening,
        "prompt": turn.prompt,
        "startAt": iso(turn.start_at),
        "endAt": None if turn.end_at is None else iso(turn.end_at),
        "eventCount": turn.event_count,
        "steps": turn.steps,
        "toolCalls": turn.tool_calls,
        "errors": turn.errors,
        "contextChars": turn.context_chars,
        "contextTokens": turn.context_tokens,
        "outputTokens": turn.output_tokens,
        "estTokens": turn.context_tokens + turn.last_output_tokens,
        "wasted": False,  # No event marks a turn as distilled yet.
        "candidate": bool(why),
        "reasons": why,
    }


class SignalsParams(SessionParams, kw_only=True):
    limit: Positive = 20


def signals(context: Context, params: SignalsParams) -> Data:
    session = scope.resolve(context.db, params)
    turns = context.rows(VIEW, session, "ORDER BY turn DESC LIMIT ?", params.limit)
    totals = next(iter(context.rows(sessions.VIEW, session)), sessions.SessionRow())
    sql = f"SELECT count(*) FROM {VIEW.table} WHERE session = ? AND errors"
    return {
        "session": session.id,
        "turns": [shown(turn, context.settings) for turn in turns],
        "stats": {
            "totalTurns": totals.turns,
            "totalTokens": totals.input_tokens + totals.output_tokens,
            "turnsWithErrors": context.db.execute(sql, (session.key,)).fetchone()[0],
        },
    }


VIEW = View("turns", Turn, State, fold, restep)
QUERIES = [Query("signals", SignalsParams, signals)]
