"""Lays out the chart of a session's context. Places are percentages, so that it fits any width."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from forge.cli.dashboard.rendering import compact
from forge.cli.display.layout import counted
from forge.projections.views.marks import Outline

_FEWEST_COLUMNS, _MOST_TURNS = 8, 100
Point = tuple[float, float]


class Column(NamedTuple):
    left: float
    width: float
    turn: int  # the one that a click opens
    label: str
    selected: bool
    lanes: tuple[str, ...] = ()


class Chart(NamedTuple):
    points: list[Point]
    levels: list[tuple[float, str]]
    ticks: list[tuple[float, int]]
    compactions: list[float]
    columns: list[Column]


class Strip(NamedTuple):
    """A session that the chart cannot hold at once, in small, with a column for each stretch of it."""

    points: list[Point]
    columns: list[Column]


def stretches(count: int) -> list[range]:
    """From the newest, so that the latest turn is seen with all that led to it."""
    return [range(max(end - _MOST_TURNS, 0) + 1, end + 1) for end in range(count, 0, -_MOST_TURNS)]


def shown_with(turn: int, count: int) -> range:
    """A whole stretch, so that the chart holds still while its turns are visited. The oldest is filled up."""
    first = next(stretch for stretch in stretches(count) if turn in stretch).start
    return range(first, min(first + _MOST_TURNS, count + 1))


def lay_out(outline: Outline, turns: range, selected: int) -> Chart:
    largest = max(*outline["contextTokens"], 1000)
    level = _round_step(largest / 4)
    top, tick = level * math.ceil(largest / level), _round_step(len(turns) / 6)
    # A turn's size is that of its last step, which may already follow the compaction.
    boundaries = (each["turn"] + (not each["midTurn"]) for each in outline["compactions"])
    return Chart(
        points=_points(outline, turns, top),
        levels=[(_down(size, top), compact(size)) for size in range(0, top + 1, level)],
        ticks=[(_across(turn + 0.5, turns), turn) for turn in turns if turn % tick == 0],
        compactions=[_across(turn, turns) for turn in boundaries if turns.start <= turn <= turns.stop],
        columns=list(_columns(outline, turns, selected)),
    )


def strip(outline: Outline, selected: int) -> Strip | None:
    whole = range(1, len(outline["contextTokens"]) + 1)
    if len(whole) <= _MOST_TURNS:
        return None
    columns = [
        Column(*_span(each, whole), each[-1], f"Turns {each[0]} to {each[-1]}", selected in each)
        for each in reversed(stretches(len(whole)))
    ]
    return Strip(_points(outline, whole, max(*outline["contextTokens"], 1)), columns)


def _columns(outline: Outline, turns: range, selected: int) -> Iterator[Column]:
    marked, candidates = set(outline["marked"]), set(outline["candidates"])
    compacted = {each["turn"] for each in outline["compactions"]}
    for turn in turns:
        size, errors = outline["contextTokens"][turn - 1], outline["errors"][turn - 1]
        facts = {
            f"Turn {turn}": True,
            f"{compact(size)} tokens": size,
            counted(errors, "error"): errors,
            "compaction": turn in compacted,
            "marked": turn in marked,
            "worth keeping": turn in candidates,
        }
        lanes = {"errors": errors, "marked": turn in marked, "candidate": turn in candidates}
        span = _span(range(turn, turn + 1), turns)
        yield Column(
            *span, turn, " · ".join(filter(facts.get, facts)), turn == selected, tuple(filter(lanes.get, lanes))
        )


def _points(outline: Outline, turns: range, top: int) -> list[Point]:
    """A turn without a model's response has no size; it did not empty the context."""
    sizes = outline["contextTokens"]
    return [(_across(turn + 0.5, turns), _down(sizes[turn - 1], top)) for turn in turns if sizes[turn - 1]]


def _span(part: range, whole: range) -> tuple[float, float]:
    return _across(part.start, whole), round(_share(len(part), whole), 2)


def _across(turn: float, turns: range) -> float:
    return round(_share(turn - turns.start, turns), 2)


def _share(count: float, turns: range) -> float:
    """A short session leaves room to grow into, so that its one turn does not fill the chart."""
    return 100 * count / max(len(turns), _FEWEST_COLUMNS)


def _down(size: int, top: int) -> float:
    return round(100 - 100 * size / top, 1)


def _round_step(least: float) -> int:
    size = 10 ** max(math.floor(math.log10(least)), 0)
    return int(next(size * factor for factor in (1, 2, 5, 10) if size * factor >= least))
