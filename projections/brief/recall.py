"""Reads a session's activity from the log. That is most of a brief's cost, so it can be done ahead."""

from sqlite3 import Connection
from typing import NamedTuple

from forge.events.log.database import scalar
from forge.events.log.read import head
from forge.projections.brief.activity import Activity, activity
from forge.projections.engine.history import History, latest_events

_EVENTS = 600  # about 150 calls


class Recall(NamedTuple):
    activity: Activity
    generation: int  # of the session's history, which changes unless it is only extended
    position: int


def recall(db: Connection, session: int, earlier: Recall | None = None) -> Recall:
    """An earlier one stands until a call, a result or a prompt follows it."""
    generation = scalar(db, "SELECT generation FROM fold_checkpoints WHERE session = ?", session)
    if earlier and earlier.generation == generation:
        since = (event for run in History(db, session, earlier.position) for event in run.events)
        if not any(event.type in ("tool/call", "tool/result", "user/message") for event in since):
            return earlier
    return Recall(activity(latest_events(db, session, _EVENTS)), generation, head(db))
