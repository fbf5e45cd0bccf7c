"""Which page answers at which path."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from forge.cli.dashboard.pages import drafts, inbox, session, sessions, skills, status
from forge.cli.dashboard.visit import Site, Visit
from forge.config.errors import ForgeError

Page = Callable[[Visit], Response]

_PAGES: dict[str, Page] = {
    "/": status.overview,
    "/inbox": inbox.show,
    "/keep": inbox.preview,
    "/draft": drafts.show,
    "/advice": inbox.advice,
    "/sessions": sessions.show,
    "/session": session.show,
    "/session.md": session.download,
    "/usage": sessions.usage,
    "/skills": skills.show_all,
    "/skill": skills.show,
    "/ledger": skills.tools,
    "/tool": skills.tool,
    "/status": status.show,
}
_FORMS: dict[str, Page] = {
    "/dismiss": inbox.dismiss,
    "/keep": inbox.apply,
    "/draft": drafts.keep,
    "/skill/edit": skills.edit,
    "/skill/restore": skills.restore,
    "/skill/retire": skills.retire,
    "/tool": skills.change_tool,
    "/stage": status.decide,
}
# Far above what a skill may hold, so that an overlong one is refused with its text kept.
_FIELD_BYTES = 16 * 1024 * 1024


def create(site: Site) -> Starlette:
    def route(path: str, page: Page, method: str) -> Route:
        async def endpoint(request: Request) -> Response:
            async with request.form(max_files=0, max_part_size=_FIELD_BYTES) as form:
                return await run_in_threadpool(_answer, page, Visit(site, request, form))

        return Route(path, endpoint, methods=[method])

    def revision(_: Request) -> Response:
        try:
            return JSONResponse({"revision": site.revision()})
        except ForgeError as error:
            return JSONResponse({"error": error.to_json()})

    return Starlette(
        routes=[
            *(route(path, page, "GET") for path, page in _PAGES.items()),
            *(route(path, page, "POST") for path, page in _FORMS.items()),
            Route("/revision", revision),
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
            route("/{anything:path}", _missing, "GET"),
        ]
    )


def _answer(page: Page, visit: Visit) -> Response:
    with visit.workspace.client:
        try:
            try:
                # Taken first, so that an event during the queries is not missed.
                visit.revision = visit.site.revision()
            except ForgeError:
                visit.workspace.ask("position")
                with suppress(ForgeError):  # Where none can start, queries are answered without one.
                    visit.revision = visit.site.revision()
                    visit.started = "The daemon was not running, so the dashboard started it."
            return page(visit)
        except ForgeError as error:
            return visit.page("error", _status(error.code), error=error)


def _status(code: str) -> int:
    return 404 if code.endswith("not_found") else 503 if code.startswith(("daemon_", "not_running")) else 400


def _missing(_: Visit) -> Response:
    raise ForgeError("not_found", "there is no such page")
