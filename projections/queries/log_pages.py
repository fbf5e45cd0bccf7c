"""The log itself, a page at a time."""

from forge.events.log import read
from forge.events.model import DECISIONS, Data, Position
from forge.projections import scope
from forge.projections.query import Caller, Context, Positive, Query, SessionParams


class EventsParams(SessionParams, kw_only=True):
    after: Position = 0
    types: list[str] | None = None
    limit: Positive = 10_000


def events(context: Context, params: EventsParams) -> Data:
    session: str | int | None = params.session
    if params.session is not None and params.session != DECISIONS:
        session = scope.named(context.db, params.session).key
    page = read.page(context.db, params.after, session, params.types, params.limit)
    return {"events": page.events, "position": page.position, "more": page.more}


def position(context: Context, _: Caller) -> Data:
    """Moves whenever any answer may have changed, and costs next to nothing to ask."""
    return {"position": read.head(context.db)}


QUERIES = [Query("events", EventsParams, events, scans=True), Query("position", Caller, position)]
