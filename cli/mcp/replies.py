"""What an agent is shown of a result. A long one becomes an index, and `detail` asks for the whole."""

import json
from bisect import bisect
from collections.abc import Iterator
from typing import Any, NamedTuple

from forge.events.client.shapes import Json
from forge.projections.text import clipped

MOST_CHARS = 2500
_ROOM = MOST_CHARS - 250  # The rest is for the note.
_SHORTEST_TEXT = 100
_NAMES = ("id", "session", "path", "cwd", "file")  # A part of one would name something else.


class Short(NamedTuple):
    fields: str = ""  # those that an index keeps of each row; all, if none are given
    more: str = ""  # how else to get what is left out
    asks: tuple[str, ...] = ()  # arguments that ask for the detail by themselves
    whole: tuple[str, ...] = ()  # keys that are never cut


_OF_TURN = "turn prompt toolCalls errors candidate reasons rewound"
_FINDING = Short("id kind title text advice state sessions count", "`id` for one with its examples", ("id",))
_SHORT = {
    "search": Short("session title turn kind at snippet match", "`skill_extract` for a hit's turn"),
    "lessons": _FINDING,
    "candidates": _FINDING,
    "habits": _FINDING,
    "skill_signals": Short(_OF_TURN, "`skill_extract` for a turn"),
    "skill_marks": Short(f"at trigger pending candidates {_OF_TURN}", "`skill_extract` for a turn"),
    "skill_tools": Short("tool plugin status description", "`tool` for one", ("tool",)),
    "skill_extract": Short(asks=("maxChars",)),
    "show": Short(asks=("maxChars",)),
    "plan": Short(whole=("warnings",)),
    # What its author tells the agent to do must arrive as it was written.
    "workflow": Short(whole=("prompt", "stage", "tips", "warnings")),
}
# These cannot be asked again for the rest. Their results are short, or are an answer that was paid for.
_ALWAYS_WHOLE = ("skill_commit", "keep", "consult_new", "consult_send")


def can_shorten(tool: str) -> bool:
    return tool not in _ALWAYS_WHOLE


def as_text(result: object) -> str:
    return json.dumps(result, ensure_ascii=False, separators=(",", ":"))


def shortened(tool: str, result: Json, arguments: Json, has_written: bool) -> Json:
    """Gives up no more than it must: first the rows' lesser fields, then the middles of texts, and then rows."""
    short = _SHORT.get(tool, Short())
    if not can_shorten(tool) or any(map(arguments.get, short.asks)) or len(as_text(result)) < MOST_CHARS:
        return result
    whole = {key: result[key] for key in short.whole if key in result}
    index: Json = {key: _indexed(value, short.fields.split()) for key, value in result.items() if key not in whole}
    room = max(_ROOM - len(as_text(whole)), _ROOM // 3) if whole else _ROOM
    lengths = range(_SHORTEST_TEXT, MOST_CHARS, 25)
    fitting = bisect(lengths, room, key=lambda most: len(as_text(_cut(index, most))))
    index = dict(_cut(index, lengths[max(fitting - 1, 0)]))
    left_out = 0 if arguments.get("limit") else _drop_rows(index, room)  # Whoever gave a limit wants that many.
    if index | whole == result:
        return result
    how = "This call was carried out. A call that reads takes" if has_written else "Pass"
    note = f"{f'{left_out} items are left out. ' * bool(left_out)}{how} `detail: true` for the whole"
    return index | whole | {"shortened": f"{note}{f', or use {short.more}' * bool(short.more)}."}


def _indexed(value: Any, fields: list[str]) -> Any:
    if not (fields and isinstance(value, list)):
        return value
    return [
        {key: _indexed(row[key], fields) for key in fields if row.get(key)} if isinstance(row, dict) else row
        for row in value
    ]


def _cut(value: Any, most: int) -> Any:
    if isinstance(value, dict):
        return {
            key: each if key in _NAMES and len(str(each)) < 500 else _cut(each, most) for key, each in value.items()
        }
    if isinstance(value, list):
        return [_cut(each, most) for each in value]
    return clipped(value, most * 2 // 3, most // 3) if isinstance(value, str) and len(value) > most else value


def _drop_rows(index: Json, room: int) -> int:
    """From the end of the longest list, and finished tasks before the others. Returns how many."""
    dropped = 0
    while (excess := len(as_text(index)) - room) > 0 and (lists := [each for each in _lists(index) if len(each) > 1]):
        rows = max(lists, key=lambda each: len(as_text(each)))
        doomed = set()
        for place in sorted(range(len(rows)), key=lambda at: (not _is_finished(rows[at]), -at))[: len(rows) // 2]:
            if excess > 0:
                doomed.add(place)
                excess -= len(as_text(rows[place])) + 1
        rows[:] = [row for place, row in enumerate(rows) if place not in doomed]
        dropped += len(doomed)
    return dropped


def _is_finished(row: object) -> bool:
    return isinstance(row, dict) and (row.get("status") in ("completed", "skipped") or row.get("completed") is True)


def _lists(value: Any) -> Iterator[list[Any]]:
    if isinstance(value, list):
        yield value
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _lists(each)
