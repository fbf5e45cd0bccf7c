"""The findings, and dismissing them."""

from starlette.responses import Response

from forge.actions import findings
from forge.cli.dashboard.visit import Visit

_PAGE = 10


def show(visit: Visit) -> Response:
    state, limit = visit.text("state") or "open", visit.number("limit") or _PAGE
    sections = findings.sections(visit.ask, state=state, limit=limit)
    return visit.page("inbox", state=state, more=limit + _PAGE, kinds=sections)


def dismiss(visit: Visit) -> Response:
    done = findings.dismiss(visit.workspace, visit.text("id"), bool(visit.text("undo")))
    back = visit.text("from") if visit.text("from") in ("/", "/draft") else "/inbox"
    return visit.redirect(
        back,
        f"{'Dismissed' if done['dismissed'] else 'Brought back'}: {done['title']}",
        id=back == "/draft" and visit.text("id"),
        undo=done["dismissed"] and done["id"],
        state=visit.text("state"),
        limit=visit.text("limit"),
    )
