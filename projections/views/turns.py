"""The turn index: one row of counts for each turn."""

import msgspec

from forge.events.model import Data
from forge.events.types import failed
from forge.projections.text import preview
from forge.projections.view import Rows, TurnEvent, View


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
    host_number: int | None = None  # the host's own, which may go on counting in a fork
    rewound: bool = False


class State(msgspec.Struct):
    latest: int = 0


def fold(state: State, rows: Rows[Turn], events: list[TurnEvent]) -> None:
    row = None
    for number, event in events:
        if not number:
            continue
        if number > state.latest:
            if (before := rows.get(state.latest)) and before.end_at is None:
                before.end_at = before.last_at
            state.latest = number
            row = rows.add(Turn(number, event.id, event.time, event.time, rewound=event.rewound))
        elif row is None or row.turn != number:
            row = rows[number]
        kind, data = event.type, event.data
        row.event_count += 1
        if kind == "tool/call":
            row.tool_calls += 1
            if "turnId" not in data:  # With it, the call is only reported late.
                row.end_at = None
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
        elif kind == "turn/start":
            row.host_number = data.get("number")
        elif kind == "turn/end":
            row.end_at = event.time
        elif kind != "assistant/message":
            continue
        row.last_at = max(row.last_at, event.time)


def revise_usage(rows: Rows[Turn], turn: int, _: Data, new: Data) -> None:
    if turn:
        _use(rows[turn], new)


def _use(row: Turn, usage: Data) -> None:
    outputs = usage.get("outputTokens") or 0
    row.output_tokens += outputs - row.last_output_tokens
    row.context_tokens, row.last_output_tokens = usage.get("contextTokens") or usage.get("inputTokens") or 0, outputs


VIEW = View("turns", Turn, State, fold, revise_usage)
