"""The sessions: those that are active, the rest, and search."""

from starlette.responses import Response

from forge.cli.dashboard.rendering import seconds_since
from forge.cli.dashboard.visit import Visit
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json

PAGE = 50
_HITS, _MOST_ACTIVE = 30, 8
_ACTIVE_SECONDS, _WORKING_SECONDS = 30 * 60, 5 * 60


def show(visit: Visit) -> Response:
    if words := visit.text("q").strip():
        return _search(visit, words)
    limit = visit.number("limit") or PAGE
    listing = visit.ask("sessions", limit=limit)
    return visit.page("sessions", active=active(visit, listing["sessions"]), more=limit + PAGE, **listing)


def _search(visit: Visit, words: str) -> Response:
    every = {session["id"]: session for session in visit.ask("sessions")["sessions"]}
    wanted = words.casefold().replace('"', " ").split()
    named = [
        session
        for session in every.values()
        if session["id"].startswith(words) or all(word in (session["title"] or "").casefold() for word in wanted)
    ]
    try:
        hits, error = visit.ask("search", query=words, limit=_HITS)["hits"], None
    except ForgeError as refusal:
        hits, error = [], refusal
    return visit.page("search", named=named[:PAGE], hits=hits, every=every, error=error, capped=len(hits) == _HITS)


def active(visit: Visit, newest: list[Json]) -> list[Json]:
    """Each with its latest turn and its tasks."""
    recent = [each for each in newest if each["turns"] and not each["parent"] and is_active(each)]
    found = []
    for session in recent[:_MOST_ACTIVE]:
        name = f"{session['id']}@{session['origin']}"
        for turn in visit.workspace.ask("signals", session=name, limit=1)["turns"]:
            tasks = visit.workspace.ask("tasks", session=name)
            found.append(session | {"turn": turn, "tasks": tasks, "working": is_working(session, turn)})
    return found


def is_active(session: Json) -> bool:
    return seconds_since(session["lastAt"]) < _ACTIVE_SECONDS


def is_working(session: Json, turn: Json) -> bool:
    """A host that was killed leaves its turn open for ever."""
    return turn["endAt"] is None and seconds_since(session["lastAt"]) < _WORKING_SECONDS
