"""Where a session's work stands: its todos, the active plan and the workflow's stage, in one answer."""

from collections import Counter
from typing import Annotated, NotRequired, TypedDict

import msgspec

from forge.config.errors import ForgeError
from forge.events import types
from forge.events.model import Count
from forge.events.operation import Cli, Command, Mcp, Tool, operation
from forge.projections import scope
from forge.projections.location import location_of
from forge.projections.queries.plans import Plan, plan_at
from forge.projections.query import Context, Session, SessionParams
from forge.projections.views import sessions, turns
from forge.projections.views.tasks import todos_at
from forge.projections.workflows.standing import Stage, stage_at

_NOBODY = Session(0, "(none)")


class TasksParams(SessionParams, kw_only=True):
    at_turn: Annotated[Count | None, Cli("as it stood at the end of turn N"), Mcp()] = None


def session_if_any(context: Context, params: SessionParams, strict: bool = True) -> Session | None:
    """A plan or a workflow is worth showing before any session is recorded."""
    try:
        return scope.resolve(context.db, params, strict)
    except ForgeError:
        here = location_of(context, None, params.cwd)
        if params.session is None and (plan_at(context, here, None) or stage_at(context, here, None)):
            return None
        raise


class Todo(types.Todo):
    id: NotRequired[str]


class Tasks(TypedDict):
    session: str | None
    turn: int
    todos: list[Todo]
    progress: dict[str, int]
    plan: Plan | None
    stage: Stage | None


@operation(
    "tasks",
    command=Command("tasks", "show where the work stands: todos, plan and stage"),
    tool=Tool("tasks", "The todos, plan and workflow stage, now or at an earlier turn."),
    session="needed",
    adopts_plans=True,
)
def tasks(context: Context, params: TasksParams) -> Tasks:
    found = session_if_any(context, params, strict=False)
    session, seen_from = found or _NOBODY, location_of(context, found, params.cwd)
    last = sessions.totals(context, session).turns
    turn = last if params.at_turn is None else params.at_turn
    if turn > last:
        raise ForgeError("turn_not_found", f"session {session.id} has {last} turns", "See `forge-cli signals`.")
    # Plans and stages are logged outside the session, so only time relates them to its turns.
    until = None if params.at_turn is None else _end_of(context, session, turn)
    todos = todos_at(context, session, turn)
    counts = Counter(todo.status for todo in todos)
    return {
        "session": seen_from.session,
        "turn": turn,
        "todos": msgspec.to_builtins(todos),
        "progress": {
            "completed": counts["completed"],
            "inProgress": counts["in_progress"],
            "pending": counts["pending"],
            "cancelled": counts["cancelled"],
            "total": len(todos),
        },
        "plan": plan_at(context, seen_from, until),
        "stage": stage_at(context, seen_from, until),
    }


def _end_of(context: Context, session: Session, turn: int) -> int | None:
    """None while it goes on. Where nothing but its prompt says when it ended, it lasted until the next."""
    rows = {row.turn: row for row in context.rows(turns.VIEW, session, "AND turn - ? IN (0, 1)", turn)}
    if (own := rows.get(turn)) and own.event_count > 1:
        return own.end_at and max(own.end_at, own.last_at)
    return rows[turn + 1].start_at - 1 if turn + 1 in rows else None
