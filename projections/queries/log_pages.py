"""The log itself, a page at a time."""

from typing import TypedDict

from forge.events.log import pauses, read
from forge.events.model import DECISIONS, Position
from forge.events.operation import operation
from forge.projections import scope
from forge.projections.query import Caller, Context, Positive, SessionParams


class EventsParams(SessionParams, kw_only=True):
    after: Position = 0
    types: list[str] | None = None
    limit: Positive = 10_000


@operation("events", scans=True)
def events(context: Context, params: EventsParams) -> read.Page:
    session: str | int | None = params.session
    if params.session is not None and params.session != DECISIONS:
        session = scope.named(context.db, params.session).key
    return read.page(context.db, params.after, session, params.types, params.limit)


class Head(TypedDict):
    position: int


class Pulse(Head):
    paused: bool


@operation("position")
def position(context: Context, _: Caller) -> Pulse:
    """Moves whenever any answer may have changed, and costs next to nothing to ask."""
    return {"position": read.head(context.db), "paused": pauses.paused_since(context.db) is not None}
