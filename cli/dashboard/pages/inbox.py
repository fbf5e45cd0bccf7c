"""The findings: listing, dismissing and keeping them, and the advice that they give."""

from starlette.responses import Response

from forge.actions import destinations, findings, keep
from forge.actions.keep import Kept
from forge.actions.workspace import Workspace
from forge.cli.dashboard.visit import Visit
from forge.cli.display.mining import FORMS
from forge.config.errors import ForgeError
from forge.config.hosts import HOSTS
from forge.events.model import digest
from forge.projections.findings.finding import Finding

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


def advice(visit: Visit) -> Response:
    """Advice is for one project, so where pages cover all, there is a choice of those on this machine."""
    here = visit.workspace.project
    recorded = visit.ask("skills/use")["projects"] if visit.everywhere else []
    projects = destinations.projects_for(visit.workspace, recorded) or [here]
    project = visit.text("project") if visit.text("project") in projects else projects[0]
    host = visit.text("host") if visit.text("host") in HOSTS else None
    told = visit.workspace_in(project).ask("told", host=host)
    return visit.page("advice", project=project, projects=projects, hosts=HOSTS, **told)


def preview(visit: Visit) -> Response:
    """The change that keeping a finding as it stands, or taking it out again, would make."""
    return _preview(visit, visit.text("text"))


def apply(visit: Visit) -> Response:
    text, undo = visit.typed("text").strip(), bool(visit.text("undo"))
    named = {name: visit.text(name) for name in ("id", "kind", "project", "undo")}
    try:
        there, finding = _found(visit)
        change = _keep(visit, there, finding, text, dry_run=True)
        if visit.typed("preview") or visit.typed("seen") != digest(change["diff"]):
            return visit.redirect("/keep", "Nothing is written yet. Check the change as it is now.", text=text, **named)
        done = _keep(visit, there, finding, text, dry_run=False)
    except ForgeError as error:
        return _preview(visit, text, error)
    said = f"{'Took out' if undo else 'Kept as'} {FORMS[done['form']]}: {done['text']}"
    return visit.redirect("/inbox", said if done["diff"] else "No file was changed.", warned=done["warnings"])


def _preview(visit: Visit, text: str, error: ForgeError | None = None) -> Response:
    there, finding = _found(visit)
    assert finding.draft
    change, status = None, 400 if error else 200
    try:
        if not error and (text or finding.draft.line != "" or visit.text("undo")):
            change = _keep(visit, there, finding, text or None, dry_run=True)
    except ForgeError as refusal:
        error = refusal
    seen, text = change and digest(change["diff"]), text or (change["text"] if change else finding.draft.line or "")
    return visit.page("keep", status, finding=finding, change=change, seen=seen, text=text, error=error)


def _found(visit: Visit) -> tuple[Workspace, Finding]:
    """As the project in which it is kept has it, since a line quotes no other."""
    projects = destinations.projects_for(visit.workspace, visit.params.getlist("project"))
    there = visit.workspace_in(next(iter(projects), None))
    same = {"id": visit.text("id"), "kind": visit.text("kind") or None}
    return there, next(findings.matching(there, **same), None) or findings.find(there, visit.text("id"), True)


def _keep(visit: Visit, there: Workspace, finding: Finding, text: str | None, dry_run: bool) -> Kept:
    assert finding.draft
    undo = bool(visit.text("undo"))
    reworded = not undo and finding.draft.line is not None and text != finding.draft.line
    return keep.keep(there, finding.id, text if reworded else None, undo, dry_run)
