"""Tokens and calls, summed as far as a price, a day and a tool can still be told apart.

What was spent stays spent, so rewound turns and a compaction's own request count. A fork's copies do not.
"""

import re
import zlib
from bisect import bisect_left

import msgspec

from forge.events.hosts.calls import call_of, stop_of
from forge.events.hosts.tools import Read, Shell
from forge.events.model import REWIND, Data, Event
from forge.events.recent import remember
from forge.events.types import failed, shown_chars
from forge.projections.view import Rows, TurnEvent, View

SLOT_MILLIS = 15 * 60_000  # Every time zone's midnight is on a quarter hour.
# The sizes of a request above which some model costs more. A test checks them against the price list.
TIERS = (0, 32_000, 100_000, 128_000, 199_999, 200_000, 256_000, 272_000, 512_000, 524_288)
HUGE_CHARS = 20_000
# Everything is counted twice, under keys that start with one of these, so that most questions read the few rows.
WHOLE, BY_TOOL = "w", "b"
TOKENS, CALLS = "t", "c"  # The second letter says which of the counts a row has.
_LATEST = "latest"  # The key of a row that only says where the latest step was counted.
_MOST_TOKENS = 2**36  # Sums must fit SQLite's integers, whatever a client sends.
_USAGE_KEYS = ("inputTokens", "cacheReadTokens", "cacheWriteTokens", "cacheWrite1hTokens", "outputTokens")
_SHORTEST_FILE = 200  # Anything shorter may be the host's own notice that the file has not changed.
_PRINTS_A_FILE = re.compile(r"(?:cat|nl|head|tail|sed -n) [^;&>]*$")


class Sums(msgspec.Struct):
    key: str
    slot: int
    tool: str = ""
    model: str = ""
    above: int = 0  # the highest of `TIERS` that the requests exceeded
    steps: int = 0
    inputs: int = 0
    reads: int = 0
    writes: int = 0
    hour_writes: int = 0
    outputs: int = 0
    calls: int = 0
    failed: int = 0
    failed_chars: int = 0
    huge: int = 0
    huge_chars: int = 0
    reread: int = 0
    reread_chars: int = 0


class State(msgspec.Struct, array_like=True):
    calls: dict[str, tuple[str, int]] = {}  # those without a result: the tool, and a digest of the file that it reads
    seen: dict[int, int] = {}  # digests of the reads that are still in the context
    unread: list[str] = []  # the tools whose results the next step reads
    # Some hosts report a step only after the results of its calls, which the step after it then reads.
    reports_late: bool = True
    held: list[str] = []


def fold(state: State, rows: Rows[Sums], events: list[TurnEvent]) -> None:
    for _turn, event in events:
        kind, data = event.type, event.data
        if kind == "step/end":
            _step(state, rows, event)
        elif kind == "tool/call":
            remember(state.calls, data["call"], (data["name"], _file_read_by(data)))
            for row in _both(rows, event, data["name"]):
                row.calls += 1
        elif kind == "tool/result" and data["call"] in state.calls:
            _result(state, rows, event)
        elif kind == "user/message" and not data.get("joins"):
            state.unread, state.held, state.reports_late = [], [], True
        elif kind == REWIND or (kind == "compaction/end" and not data.get("error")):
            state.seen.clear()


def revise_usage(rows: Rows[Sums], _: int, old: Data, new: Data) -> None:
    latest = rows[_LATEST]
    for step, sign in ((old, -1), (new, 1)):
        _spend(rows, latest.slot, latest.tool.split("\n"), step, sign)
    for row in list(rows.touched.values()):
        if row is not latest and not any(msgspec.structs.astuple(row)[5:]):
            rows.remove(row.key)


def _step(state: State, rows: Rows[Sums], event: Event) -> None:
    tools = [""]
    if not event.data.get("compaction"):
        state.reports_late &= bool(state.held or state.unread)
        tools, state.unread, state.held = state.unread or tools, state.held, []
    latest = rows.add(Sums(_LATEST, event.time // SLOT_MILLIS, "\n".join(tools)))
    _spend(rows, latest.slot, latest.tool.split("\n"), event.data, 1)


def _spend(rows: Rows[Sums], slot: int, tools: list[str], step: Data, sign: int) -> None:
    """A step is divided evenly among the results that it was the first to read."""
    for index, share in enumerate(step.get("shares") or [step]):
        counts = _counts(share)
        size = min(sum(counts[:4]), step.get("contextTokens") or _MOST_TOKENS)
        model, above = share.get("model") or "", TIERS[max(bisect_left(TIERS, size) - 1, 0)]
        if model and (tier := share.get("serviceTier")):
            model = f"{model} ({tier})"
        _add(_row(rows, WHOLE + TOKENS, slot, "", model, above), sign, not index, counts)
        results = len(tools)
        for tool in dict.fromkeys(tools):
            part = counts  # The last tool takes what is left, and most steps have only one.
            if (times := tools.count(tool)) < results:
                part = [count * times // results for count in counts]
                counts = [count - taken for count, taken in zip(counts, part, strict=True)]
            is_step = not index and results == len(tools)
            _add(_row(rows, BY_TOOL + TOKENS, slot, tool, model, above), sign, is_step, part)
            results -= times


def _counts(usage: Data) -> list[int]:
    """Fresh input, cache reads, short writes, one-hour writes and output: each has its own price."""
    inputs, reads, writes, hour, outputs = counts = [usage.get(key) or 0 for key in _USAGE_KEYS]
    if max(counts) > _MOST_TOKENS:
        inputs, reads, writes, hour, outputs = (min(count, _MOST_TOKENS) for count in counts)
    hour = min(hour, writes)
    return [max(inputs - reads - writes, 0), reads, writes - hour, hour, outputs]


def _add(row: Sums, sign: int, is_step: bool, counts: list[int]) -> None:
    fresh, reads, writes, hour, outputs = counts
    row.steps += sign * is_step
    row.inputs += sign * (fresh + reads + writes + hour)
    row.reads += sign * reads
    row.writes += sign * (writes + hour)
    row.hour_writes += sign * hour
    row.outputs += sign * outputs


def _result(state: State, rows: Rows[Sums], event: Event) -> None:
    """A result is at most one kind of waste."""
    data = event.data
    tool, file = state.calls[data["call"]] if data.get("running") else state.calls.pop(data["call"])
    waiting = state.held if state.reports_late else state.unread
    waiting[63:] = [tool]
    chars = shown_chars(data)
    if failed(data) and stop_of(data) not in ("declined", "cancelled"):
        for row in _both(rows, event, tool):
            row.failed += 1
            row.failed_chars += chars
    elif file and chars >= _SHORTEST_FILE and _is_repeated(state, file, data["output"]):
        for row in _both(rows, event, tool):
            row.reread += 1
            row.reread_chars += chars
    elif chars > HUGE_CHARS:
        for row in _both(rows, event, tool):
            row.huge += 1
            row.huge_chars += chars


def _file_read_by(data: Data) -> int:
    call = call_of(data)
    if isinstance(call, Shell) and _PRINTS_A_FILE.match(call.command):
        return _digest(call.folder + call.command)
    return _digest("".join(call.paths)) if isinstance(call, Read) else 0


def _is_repeated(state: State, file: int, output: str) -> bool:
    repeated = state.seen.pop(read := file << 31 ^ _digest(output), 0)
    remember(state.seen, read, 1, most=128)
    return bool(repeated)


def _digest(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def _both(rows: Rows[Sums], event: Event, tool: str) -> tuple[Sums, Sums]:
    slot = event.time // SLOT_MILLIS
    return _row(rows, WHOLE + CALLS, slot, "", "", 0), _row(rows, BY_TOOL + CALLS, slot, tool, "", 0)


def _row(rows: Rows[Sums], part: str, slot: int, tool: str, model: str, above: int) -> Sums:
    key = f"{part}{slot} {above} {model}\n{tool}"
    return rows.get(key) or rows.add(Sums(key, slot, tool, model, above))


VIEW = View("spending", Sums, State, fold, revise_usage, over="own sessions")
