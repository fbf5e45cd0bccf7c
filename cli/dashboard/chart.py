"""Lays out the chart of a session's context. Places are percentages, so that it fits any width."""

import math
from typing import NamedTuple

from forge.cli.dashboard.rendering import compact
from forge.cli.display.layout import counted
from forge.events.client.shapes import Json

_MOST_COLUMNS = 160


class Column(NamedTuple):
    """A turn, or in a long session a run of them."""

    left: float
    width: float
    turn: int  # the one that a click opens
    label: str
    lanes: dict[str, bool]
    selected: bool


class Chart(NamedTuple):
    points: list[tuple[float, float]]
    levels: list[tuple[float, str]]
    ticks: list[tuple[float, int]]
    compactions: list[float]
    columns: list[Column]


def lay_out(outline: Json, selected: int) -> Chart:
    tokens: list[int] = outline["contextTokens"]
    count = len(tokens)
    level = _round_step(max(*tokens, 1000) / 4)
    top = level * math.ceil(max(*tokens, 1000) / level)
    tick = _round_step(count / 8)

    def across(turns: float) -> float:
        return round(100 * turns / count, 3)

    return Chart(
        # A turn without a model's response has no size; it did not empty the context.
        points=[(across(index + 0.5), round(100 - 100 * size / top, 1)) for index, size in enumerate(tokens) if size],
        levels=[(round(100 - 100 * size / top, 1), compact(size)) for size in range(0, top + 1, level)],
        ticks=[(across(turn - 0.5), turn) for turn in range(tick, count + 1, tick)],
        # A turn's size is that of its last step, which may already follow the compaction.
        compactions=[across(max(each["turn"] - each["midTurn"], 0)) for each in outline["compactions"]],
        columns=_columns(outline, selected),
    )


def _round_step(least: float) -> int:
    size = 10 ** max(math.floor(math.log10(least)), 0)
    return int(next(size * factor for factor in (1, 2, 5, 10) if size * factor >= least))


def _columns(outline: Json, selected: int) -> list[Column]:
    tokens, errors = outline["contextTokens"], outline["errors"]
    marked, candidates = set(outline["marked"]), set(outline["candidates"])
    compacted = {each["turn"] for each in outline["compactions"]}
    count, span = len(tokens), math.ceil(len(tokens) / _MOST_COLUMNS)
    columns = []
    for start in range(0, count, span):
        run = range(start + 1, min(start + span, count) + 1)
        failed, size = sum(errors[start : start + span]), max(tokens[start : start + span])
        lanes = {
            "errors": bool(failed),
            "marked": not marked.isdisjoint(run),
            "candidate": not candidates.isdisjoint(run),
        }
        facts = (
            f"Turn {run[0]}" if len(run) == 1 else f"Turns {run[0]} to {run[-1]}",
            size and f"{compact(size)} tokens",
            failed and counted(failed, "error"),
            not compacted.isdisjoint(run) and "compaction",
            lanes["marked"] and "marked",
            lanes["candidate"] and "worth keeping",
        )
        notable = max(run, key=lambda turn: (turn in candidates, errors[turn - 1], turn in marked))
        left, width = round(100 * start / count, 3), round(100 * len(run) / count, 3)
        label = " · ".join(str(fact) for fact in facts if fact)
        columns.append(Column(left, width, notable, label, lanes, selected in run))
    return columns
