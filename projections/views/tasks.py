"""Task snapshots: the whole todo list as it stood at the end of each turn that changed it."""

import msgspec

from forge.events.model import Data
from forge.projections.query import Context, Session
from forge.projections.view import Rows, TurnEvent, View


class Snapshot(msgspec.Struct):
    turn: int
    todos: bytes


class Todo(msgspec.Struct, omit_defaults=True):
    content: str
    status: str
    id: str | None = None


class State(msgspec.Struct):
    latest: int | None = None


_TODOS = msgspec.msgpack.Decoder(list[Todo])


def fold(state: State, rows: Rows[Snapshot], events: list[TurnEvent]) -> None:
    for turn, event in events:
        if event.rewound:
            continue
        if event.type == "todo/write":
            todos = [Todo(todo["content"], todo["status"]) for todo in event.data["todos"]]
        elif event.type == "todo/update":
            todos = _updated([] if state.latest is None else _TODOS.decode(rows[state.latest].todos), event.data)
        else:
            continue
        state.latest = max(turn, state.latest or 0)
        rows.add(Snapshot(state.latest, msgspec.msgpack.encode(todos)))


def _updated(todos: list[Todo], change: Data) -> list[Todo]:
    todo = next((todo for todo in todos if todo.id == change["task"]), None)
    if todo is None:
        if "content" not in change:
            return todos
        todos.append(todo := Todo("", "pending", change["task"]))
    todo.content, todo.status = change.get("content", todo.content), change.get("status", todo.status)
    return [todo for todo in todos if todo.status != "deleted"]


def todos_at(context: Context, session: Session, turn: int | None = None) -> list[Todo]:
    snapshots = context.rows(VIEW, session, "AND turn <= coalesce(?, turn) ORDER BY turn DESC LIMIT 1", turn)
    return _TODOS.decode(snapshots[0].todos) if snapshots else []


def open_todos(context: Context, session: Session) -> list[Todo]:
    return [todo for todo in todos_at(context, session) if todo.status not in ("completed", "cancelled")]


VIEW = View("tasks", Snapshot, State, fold, inherits=True)
