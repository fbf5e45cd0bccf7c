"""The sessions: those that are active, the rest, and search."""

from functools import partial

from starlette.responses import Response

from forge.cli.dashboard.pages import search
from forge.cli.dashboard.rendering import full_name, seconds_since
from forge.cli.dashboard.visit import Visit
from forge.config.errors import ForgeError
from forge.config.hosts import HOSTS
from forge.events.client.shapes import Json

PAGE = 50
_FILTERS = ("since", "until", "host", "file", "commit", "pr")
_MOST_ACTIVE = 8
_ACTIVE_SECONDS, _WORKING_SECONDS = 30 * 60, 5 * 60


def show(visit: Visit) -> Response:
    if words := visit.text("q").strip():
        return search.show(visit, words)
    limit = visit.number("limit") or PAGE
    filters = {name: given for name in _FILTERS if (given := visit.text(name).strip())}
    page = partial(visit.page, "sessions", filtered=bool(filters), hosts=HOSTS, more=limit + PAGE)
    try:
        listing = visit.ask("sessions", limit=limit, **filters)
    except ForgeError as error:
        if error.code != "invalid_params":
            raise
        return page(400, error=error, active=[], sessions=[], total=0)
    return page(error=None, active=[] if filters else active(visit, listing["sessions"]), **listing)


def active(visit: Visit, newest: list[Json]) -> list[Json]:
    """The user's own, each with its latest turn and its tasks. A subagent's activity counts as its parent's."""
    latest: dict[str, Json] = {}
    for each in newest:
        if each["turns"] and not each["teammate"] and seconds_since(each["lastAt"]) < _ACTIVE_SECONDS:
            latest.setdefault(each["parent"] or each["id"], each)
    listed = {each["id"]: each for each in newest}
    found = []
    for main, last in list(latest.items())[:_MOST_ACTIVE]:
        session = listed.get(main, last) | {"lastAt": last["lastAt"]}
        name = full_name(session)
        for turn in visit.workspace.ask("signals", session=name, limit=1)["turns"]:
            tasks = visit.workspace.ask("tasks", session=name)
            found.append(session | {"turn": turn, "tasks": tasks, "working": is_working(session, turn)})
    return found


def is_working(session: Json, turn: Json) -> bool:
    """A host that was killed leaves its turn open for ever."""
    return turn["endAt"] is None and seconds_since(session["lastAt"]) < _WORKING_SECONDS
