"""The sessions: those that are active, the rest, and search."""

import re

from starlette.responses import Response

from forge.cli.dashboard.rendering import full_name, seconds_since
from forge.cli.dashboard.visit import Visit
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json

PAGE = 50
_TITLES, _HITS, _MOST_ACTIVE = 5, 30, 8
_ACTIVE_SECONDS, _WORKING_SECONDS = 30 * 60, 5 * 60


def show(visit: Visit) -> Response:
    if words := visit.text("q").strip():
        return _search(visit, words)
    limit = visit.number("limit") or PAGE
    listing = visit.ask("sessions", limit=limit)
    return visit.page("sessions", active=active(visit, listing["sessions"]), more=limit + PAGE, **listing)


def _search(visit: Visit, words: str) -> Response:
    listed = visit.ask("sessions")["sessions"]
    # A hit names a teammate's session with its origin.
    every = {name: session for session in listed for name in (session["id"], full_name(session))}
    # A word may be unfinished, but "test" should not find "latest".
    wanted = [re.compile(f"(?<![a-z]){re.escape(word)}", re.I) for word in words.replace('"', " ").split()]
    named = [
        session
        for session in listed
        if session["id"].startswith(words) or (wanted and all(word.search(session["title"] or "") for word in wanted))
    ]
    try:
        hits, error = visit.ask("search", query=words, limit=_HITS)["hits"], None
    except ForgeError as refusal:
        hits, error = [], refusal
    limit, capped = visit.number("limit") or _TITLES, len(hits) == _HITS
    return visit.page("search", named=named, limit=limit, hits=hits, every=every, error=error, capped=capped)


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
