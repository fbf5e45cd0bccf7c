"""Where a session's work stands: its todos, the active plan and the workflow's stage, in one answer."""

from collections import Counter

import msgspec

from forge.config.errors import ForgeError
from forge.events.model import Count, Data
from forge.projections import scope
from forge.projections.plans.standing import plan_at
from forge.projections.query import Context, Query, Session, SessionParams
from forge.projections.vantage import vantage
from forge.projections.views import sessions, turns
from forge.projections.views.tasks import todos_at
from forge.projections.workflows.standing import stage_at

_NOBODY = Session(0, "(none)")


class TasksParams(SessionParams, kw_only=True):
    at_turn: Count | None = None


def session_if_any(context: Context, params: SessionParams, strict: bool = True) -> Session | None:
    """A plan or a workflow is worth showing before any session is recorded."""
    try:
        return scope.resolve(context.db, params, strict)
    except ForgeError:
        here = vantage(context, None, params.cwd)
        if params.session is None and (plan_at(context, here, None) or stage_at(context, here, None)):
            return None
        raise


def tasks(context: Context, params: TasksParams) -> Data:
    found = session_if_any(context, params, strict=False)
    session, seen_from = found or _NOBODY, vantage(context, found, params.cwd)
    last = sessions.totals(context, session).turns
    turn = last if params.at_turn is None else params.at_turn
    if turn > last:
        raise ForgeError("turn_not_found", f"session {session.id} has {last} turns", "See `forge-cli signals`.")
    # Plans and stages are logged outside the session, so only time relates them to its turns.
    until = next((each.start_at - 1 for each in context.rows(turns.VIEW, session, "AND turn = ?", turn + 1)), None)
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


QUERIES = [Query("tasks", TasksParams, tasks)]
