"""What the sessions cost: by day, by model and by session, and what went to waste."""

from functools import partial

from starlette.responses import Response

from forge.cli.dashboard.visit import Visit

_DAYS, _SESSIONS = 14, 10


def show(visit: Visit) -> Response:
    ask, limit = partial(visit.ask, "usage", since=visit.text("since") or None), visit.number("limit") or _DAYS
    days, models, sessions = ask(by="day", limit=limit), ask(by="model"), ask(by="session", limit=_SESSIONS)
    return visit.page("usage", days=days, models=models, sessions=sessions, more=limit + 2 * _DAYS)
