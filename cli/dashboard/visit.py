"""One request: what it asks, the workspace that it acts in, and the links and pages that answer it."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from forge.actions import destinations
from forge.actions.workspace import Workspace
from forge.cli.dashboard import rendering
from forge.cli.dashboard.quota import QuotaCache
from forge.config.errors import ForgeError
from forge.events.client import Client
from forge.projections.queries.workflows import WaitingStage

_PASSING = ("said", "warned", "undo", "held")


class Site(NamedTuple):
    cwd: str
    token: str
    quota: QuotaCache

    def revision(self) -> str:
        """Changes when a page may have. Asking starts no daemon."""
        with Client(start=False) as client:
            head = Workspace(self.cwd, client=client).ask("position")
        return f"{head['position']}/{head['paused']}/{self.quota.answer and self.quota.answer.at}"


class Visit:
    def __init__(self, site: Site, request: Request, form: Mapping[str, Any]) -> None:
        self.site, self.path, self.params = site, request.url.path, request.query_params
        self._form = form
        # What an open page asks for by itself starts no daemon, so one that the user stopped stays stopped.
        self.workspace = Workspace(site.cwd, client=Client(start="x-following" not in request.headers))
        self.revision = ""
        self.started = ""  # What to say if this request starts the daemon.

    def typed(self, field: str) -> str:
        return str(self._form.get(field, "")).replace("\r\n", "\n")

    def text(self, param: str) -> str:
        return self.params.get(param, "")

    def number(self, param: str, least: int = 1) -> int | None:
        if not (given := self.text(param)):
            return None
        if not given.isdecimal() or len(given) > 9 or int(given) < least:
            raise ForgeError("invalid_params", f"`{param}` is a whole number from {least}, not {given[:40]!r}")
        return int(given)

    @cached_property
    def everywhere(self) -> bool:
        """Whether pages cover every project. Unless the user chose, they do where this one has no sessions."""
        if scope := self.text("scope"):
            return scope == "all"
        with suppress(ForgeError):
            return not self.workspace.ask("sessions", limit=1)["total"]
        return False

    @property
    def scope(self) -> str:
        """Links carry it, so that it holds when this project gets its first session."""
        return self.text("scope") or ("all" if self.everywhere else "")

    def has_session(self, name: str) -> bool:
        with suppress(ForgeError):
            return bool(self.workspace.ask("session", session=name))
        return False

    def ask(self, query: str, /, **params: Any) -> Any:
        """A query across sessions, in the chosen scope."""
        return self.workspace.ask(query, all=self.everywhere, **params)

    def workspace_in(self, project: str | None) -> Workspace:
        return destinations.workspace_in(self.workspace, project)

    def workspace_to_write_in(self, project: str | None) -> Workspace:
        if project and not destinations.is_usable(self.workspace, project):
            raise ForgeError("project_gone", f"the project {project} is not a working folder on this machine")
        return self.workspace_in(project)

    def link(self, path: str, /, **params: Any) -> str:
        given = {**params, "scope": params.get("scope") or self.scope, "token": self.site.token}
        return f"{path}?{urlencode({name: value for name, value in given.items() if value}, doseq=True)}"

    def here(self, /, **changes: Any) -> str:
        return self.link(self.path, **{**self.params, **dict.fromkeys(_PASSING), **changes})

    def redirect(self, path: str, said: str, **params: Any) -> Response:
        return RedirectResponse(self.link(path, said=f"{said} {self.started}".strip(), **params), 303)

    def page(self, template: str, status: int = 200, **values: Any) -> Response:
        return HTMLResponse(rendering.render(template, visit=self, link=self.link, **values), status)

    @cached_property
    def waiting(self) -> list[WaitingStage]:
        """The stages that wait for approval, which every page points to."""
        with suppress(ForgeError):
            return list(self.ask("workflow/waiting")["waiting"])
        return []
