"""Runs the stages of `locate`. It writes nothing, so it goes on without history where there is no daemon."""

import os
import threading
import time
from collections.abc import Callable
from typing import Any

from forge.actions.locate.outcome import Enhanced, External, Outcome, Request, Searched
from forge.actions.locate.routing import route
from forge.actions.locate.search import Found, search
from forge.actions.locate.terms import context_weight, terms_of
from forge.actions.locate.tree import Tree
from forge.config.errors import ForgeError, UsageError
from forge.projections.locate.paths import split_paths
from forge.projections.locate.words import words

Ask = Callable[..., dict[str, Any]]
_MOST_QUERY_CHARS, _MOST_HISTORY_CHARS, _MOST_FILES = 20_000, 100_000, 200
_MOST_PATHS = 20  # of those in a query
_LOCAL_MILLIS = 60_000


def locate(request: Request, ask: Ask, cancelled: threading.Event | None = None) -> Outcome:
    """`ask` answers a query about the request's folder."""
    request = _checked(request)
    action, stages = route(request.query, request.mode), _Stages(request, ask, cancelled)
    start = time.monotonic()
    enhanced = stages.enhance() if action != "search" else None
    between = time.monotonic()
    searched = stages.search(enhanced) if action != "enhance" else None
    millis = round((between - start) * 1000), round((time.monotonic() - between) * 1000)
    return Outcome(request, action, enhanced, searched, millis, stages.warnings)


def _checked(request: Request) -> Request:
    query, history = (
        text.replace("\0", " ").encode(errors="replace").decode().strip()
        for text in (request.query, request.history or "")
    )
    problems = {
        "the query is empty": not query,
        f"the query is longer than {_MOST_QUERY_CHARS:,} characters": len(query) > _MOST_QUERY_CHARS,
        f"the history is longer than {_MOST_HISTORY_CHARS:,} characters": len(history) > _MOST_HISTORY_CHARS,
        f"the limit is {_MOST_FILES} files": request.limit > _MOST_FILES,
        f"{request.cwd} is not a folder": not os.path.isdir(request.cwd),
    }
    for problem in filter(problems.get, problems):
        raise UsageError(problem, "See `forge-cli locate --help`.")
    return request._replace(query=query, history=history)


class _Stages:
    def __init__(self, request: Request, ask: Ask, cancelled: threading.Event | None) -> None:
        self._request, self._ask, self._cancelled = request, ask, cancelled
        self.warnings: list[str] = []
        self._settings = self._recorded("locate/settings") or _own_settings()
        if request.session and not request.session_is_hint:
            self._recorded("session", session=request.session)  # A wrong one is an error in every mode.

    def enhance(self) -> Enhanced:
        from forge.actions.locate import enhancing

        request, outside = self._request, External()
        if command := self._settings["locate_enhancer"].strip():
            from forge.actions.locate import external

            millis = request.enhancer_timeout_ms or self._settings["locate_enhancer_timeout_ms"]
            answer = external.enhance(command, request, millis, self._cancelled)
            if isinstance(answer, Enhanced):
                return answer
            outside = answer
        if request.history:
            turns = enhancing.turns_of(request.history)
        else:
            recent = self._recorded("locate/recent", session=request.session)
            turns = [enhancing.Turn(**turn) for turn in recent.get("turns", ())]
        meant = enhancing.referents(request.query, turns)
        context = " ".join([*meant.identifiers, meant.topic])
        return Enhanced(
            enhancing.enhanced_prompt(request.query, meant),
            enhancing.skills_for(request.query, context, request.cwd),
            any(meant),
            " ".join([request.query, *meant.identifiers, *meant.paths]),
            context,
            tuple(meant.paths),
            outside,
        )

    def search(self, enhanced: Enhanced | None) -> Searched:
        request, outside = self._request, External()
        text, millis = enhanced.search_text if enhanced else request.query, request.engine_timeout_ms
        if command := self._settings["locate_engine"].strip():
            from forge.actions.locate import external

            millis = millis or self._settings["locate_engine_timeout_ms"]
            found, outside = external.search(command, request, text, millis, self._cancelled)
            if found.files:
                return Searched(text, found, outside, by_engine=True)
            millis = None  # The engine may have used all of it.
        only_points = enhanced and not words(request.query)  # as a bare "this" does, which is then no name to look for
        terms = terms_of("" if only_points else request.query, enhanced.context if enhanced else "")
        history = self._recorded("locate/history", query=request.query).get("files", ())
        known = {file["path"]: file["score"] for file in history}
        in_play = enumerate(enhanced.paths if enhanced else ())
        written = {path: 0.9**index * context_weight(request.query) for index, path in in_play}
        if "/" in request.query:  # A path from a traceback has more in front than the tree's own, so no term finds it.
            written |= dict.fromkeys(split_paths(request.query)[0][:_MOST_PATHS], 1)
        tree = Tree(request.cwd, (millis or _LOCAL_MILLIS) / 1000, self._cancelled)
        try:
            return Searched(text, search(tree, terms, request.limit, known, written), outside)
        except ForgeError as error:
            return Searched(text, Found([], []), outside, error=error)

    def _recorded(self, name: str, /, **params: Any) -> dict[str, Any]:
        """The answer of a query, or nothing where the log cannot be read."""
        if self.warnings:
            return {}
        try:
            return self._ask(name, **params)
        except ForgeError as error:
            if error.code not in ("session_not_found", "ambiguous_session"):
                self.warnings.append(f"no history was used: {error.message}")
            elif not self._request.session_is_hint:
                raise
            return {}


def _own_settings() -> dict[str, Any]:
    from msgspec.structs import asdict

    from forge.config.paths import Home
    from forge.config.settings import SettingsFile

    return asdict(SettingsFile(Home().settings).current())
