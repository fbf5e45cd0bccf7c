"""The tools that hosts were seen to have: those they listed, and those that an agent called."""

from typing import TypedDict

import msgspec

from forge.events.log.database import column
from forge.events.operation import operation
from forge.projections.query import Caller, Context
from forge.projections.view import Rows, TurnEvent, View


class Seen(msgspec.Struct):
    name: str


class State(msgspec.Struct):
    names: dict[str, bool] = {}


def fold(state: State, rows: Rows[Seen], events: list[TurnEvent]) -> None:
    for _turn, event in events:
        if event.type == "tool/call":
            names = [event.data["name"]]
        elif event.type == "session/start":
            names = event.data.get("tools") or []
        else:
            continue
        for name in names:
            if name not in state.names:
                rows.add(Seen(name))
                if len(state.names) < 32:  # The state only spares writing the usual few again and again.
                    state.names[name] = True


class Names(TypedDict):
    names: list[str]


@operation("tools/seen")
def seen(context: Context, _: Caller) -> Names:
    return {"names": column(context.db, f"SELECT DISTINCT name FROM {VIEW.table}")}


VIEW = View("tools_seen", Seen, State, fold, over="own sessions")
