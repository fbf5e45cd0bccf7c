"""Search: the sessions whose titles match, and the turns."""

import re
from typing import get_args

from starlette.responses import Response

from forge.cli.dashboard.rendering import full_name
from forge.cli.dashboard.visit import Visit
from forge.config.errors import ForgeError
from forge.projections.search.query import Kind

_TITLES, _HITS, _MOST_HITS = 5, 30, 480


def show(visit: Visit, words: str) -> Response:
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
