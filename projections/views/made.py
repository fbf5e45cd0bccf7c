"""What each session made: the files that it edited, its commits and pull requests, and its branch and folder."""

from posixpath import normpath

import msgspec

from forge.events.hosts.calls import call_of, stop_of
from forge.events.model import Data
from forge.events.recent import remember
from forge.events.types import failed
from forge.projections.calls.products import Attempt, Product, attempt_of, products
from forge.projections.view import Rows, TurnEvent, View

_MOST_WAITING = 50


class Made(msgspec.Struct):
    key: str
    kind: str
    value: str
    detail: str
    at: int
    elsewhere: bool


class State(msgspec.Struct):
    began_in: str = ""
    now_in: str = ""
    waiting: dict[str, Attempt] = {}


def fold(state: State, rows: Rows[Made], events: list[TurnEvent]) -> None:
    for _, event in events:
        data, elsewhere = event.data, False
        found: list[Product] = []
        if event.type == "tool/call" and (attempt := attempt_of(call_of(data), state.now_in, state.began_in)):
            remember(state.waiting, data["call"], attempt, _MOST_WAITING)
        elif event.type == "tool/result" and data["call"] in state.waiting:
            stop = stop_of(data)
            attempt = state.waiting[data["call"]] if stop == "running" else state.waiting.pop(data["call"])
            elsewhere = attempt.elsewhere
            found += products(attempt, data["output"].replace("\r", ""), bool(stop) or failed(data))
        elif event.type == "session/start":
            found = _start(state, data)
            found += [("move", state.now_in, str(event.time))] * bool(data.get("movedTo"))
        for kind, value, detail in found:
            key = kind if kind == "branch" else f"{kind} {value} {detail}"
            rows.add(Made(key, kind, value, detail, event.time, elsewhere))


def _start(state: State, start: Data) -> list[Product]:
    if folder := start.get("movedTo") or (not state.began_in and start.get("cwd")):
        state.now_in = normpath(str(folder))
        state.began_in = state.began_in or state.now_in
    if not isinstance(branch := start.get("branch"), str):
        return []
    for attempt in state.waiting.values():  # The host may tell of a switch just before the result of its call.
        attempt.branch = "shown" if attempt.branch == "changed" else attempt.branch
    return [("branch", branch, "")]


VIEW = View("made", Made, State, fold, schema=("CREATE INDEX made_by_value ON view_made (kind, value)",))
