"""The sessions: those that are active, the rest, search, and what they cost."""

import re
from functools import partial
from typing import get_args

from starlette.responses import Response

from forge.cli.dashboard.rendering import full_name, seconds_since
from forge.cli.dashboard.visit import Visit
from forge.config.errors import ForgeError
from forge.config.hosts import HOSTS
from forge.events.client.shapes import Json
from forge.projections.mining.judge import ShownTurn
from forge.projections.search.query import Kind
from forge.projections.views.sessions import ShownSession

PAGE = 50
_FILTERS = ("since", "until", "host", "file", "commit", "pr")
_MOST_ACTIVE = 8
_ACTIVE_SECONDS, _WORKING_SECONDS = 30 * 60, 5 * 60
_TITLES, _HITS, _MOST_HITS = 5, 30, 480
_DAYS, _DEAREST = 14, 10


def show(visit: Visit) -> Response:
    if words := visit.text("q").strip():
        return _search(visit, words)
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


def active(visit: Visit, newest: list[ShownSession]) -> list[Json]:
    """The user's own, each with its latest turn and its tasks. A subagent's activity counts as its parent's."""
    latest: dict[str, ShownSession] = {}
    for each in newest:
        if each["turns"] and not each["teammate"] and seconds_since(each["lastAt"]) < _ACTIVE_SECONDS:
            latest.setdefault(each["parent"] or each["id"], each)
    listed = {each["id"]: each for each in newest}
    found: list[Json] = []
    for main, last in list(latest.items())[:_MOST_ACTIVE]:
        session = listed.get(main, last) | {"lastAt": last["lastAt"]}
        name = full_name(session)
        for turn in visit.workspace.ask("signals", session=name, limit=1)["turns"]:
            tasks = visit.workspace.ask("tasks", session=name)
            found.append({**session, "turn": turn, "tasks": tasks, "working": is_working(session, turn)})
    return found


def is_working(session: ShownSession, turn: ShownTurn) -> bool:
    """A host that was killed leaves its turn open for ever."""
    return turn["endAt"] is None and seconds_since(session["lastAt"]) < _WORKING_SECONDS


def _search(visit: Visit, words: str) -> Response:
    """The sessions whose titles match, and the turns."""
    filters = {name: visit.text(name) or None for name in ("host", "since")}
    kind, offset = visit.text("kind") or None, visit.number("offset") or 0
    limit = min(visit.number("limit") or _HITS, _MOST_HITS)
    listed = visit.ask("sessions")["sessions"]
    try:
        found, error = visit.ask("search", query=words, limit=limit, offset=offset, kind=kind, **filters), None
        titled = visit.ask("sessions", **filters)["sessions"] if any(filters.values()) else listed
    except ForgeError as refusal:
        found, error, titled = {"hits": [], "next": None}, refusal, []
    # A word may be unfinished, but "test" should not find "latest".
    wanted = [re.compile(f"(?<![a-z]){re.escape(word)}", re.I) for word in words.replace('"', " ").split()]
    named = [
        session
        for session in (titled if kind in (None, "title") else [])
        if session["id"].startswith(words) or (wanted and all(word.search(session["title"] or "") for word in wanted))
    ]
    more = visit.here(limit=limit + _HITS) if limit < _MOST_HITS else visit.here(limit=None, offset=found["next"])
    return visit.page(
        "search",
        named=named,
        titles=visit.number("titles") or _TITLES,
        hits=found["hits"],
        more=found["next"] and more,
        error=error,
        kinds=get_args(Kind),
        hosts=sorted({session["host"] for session in listed if session["host"]}),
        # A hit names a teammate's session with its origin.
        every={name: session for session in listed for name in (session["id"], full_name(session))},
    )


def usage(visit: Visit) -> Response:
    """By day, by model and by session, and what went to waste."""
    ask, limit = partial(visit.ask, "usage", since=visit.text("since") or None), visit.number("limit") or _DAYS
    days, models, sessions = ask(by="day", limit=limit), ask(by="model"), ask(by="session", limit=_DEAREST)
    return visit.page("usage", days=days, models=models, sessions=sessions, more=limit + 2 * _DAYS)
