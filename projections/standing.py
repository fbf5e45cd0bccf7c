"""Where a session's work stands: its todos, the active plan and the workflow's stage, in one answer."""

from collections import Counter

import msgspec

from forge.config.errors import ForgeError
from forge.events.model import Count, Data
from forge.projections import scope
from forge.projections.plans.standing import plan_at
from forge.projections.query import Context, Query, SessionParams
from forge.projections.views import sessions, turns
from forge.projections.views.tasks import todos_at
from forge.projections.workflows.standing import stage_at


class TasksParams(SessionParams, kw_only=True):
    at_turn: Count | None = None


def tasks(context: Context, params: TasksParams) -> Data:
    session = scope.resolve(context.db, params)
    last = sessions.totals(context, session).turns
    turn = last if params.at_turn is None else params.at_turn
    if turn > last:
        raise ForgeError("turn_not_found", f"session {session.id} has {last} turns", "See `forge-cli signals`.")
    # Plans and stages are logged outside the session, so only time relates them to its turns.
    until = next((each.start_at - 1 for each in context.rows(turns.VIEW, session, "AND turn = ?", turn + 1)), None)
    todos = todos_at(context, session, turn)
    counts = Counter(todo.status for todo in todos)
    return {
        "session": session.id,
        "turn": turn,
        "todos": msgspec.to_builtins(todos),
        "progress": {
            "completed": counts["completed"],
            "inProgress": counts["in_progress"],
            "pending": counts["pending"],
            "cancelled": counts["cancelled"],
            "total": len(todos),
        },
        "plan": plan_at(context, session, until),
        "stage": stage_at(context, session, until),
    }


QUERIES = [Query("tasks", TasksParams, tasks)]
