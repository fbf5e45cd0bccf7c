"""Keeping a finding as it stands, or taking it out again, after a preview of the change."""

from starlette.responses import Response

from forge.actions import destinations, findings, keep
from forge.actions.keep import Kept
from forge.actions.workspace import Workspace
from forge.cli.dashboard.visit import Visit
from forge.config.errors import ForgeError
from forge.events.model import digest
from forge.projections.findings.finding import Finding

_KEPT = {"line": "the line", "skill": "the skill", "tool": "the ledger entry"}


def show(visit: Visit) -> Response:
    return _page(visit, visit.text("text"))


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
        return _page(visit, text, error)
    said = f"{'Took out' if undo else 'Kept as'} {_KEPT[done['form']]}: {done['text']}"
    return visit.redirect("/inbox", said if done["diff"] else "No file was changed.", warned=done["warnings"])


def _page(visit: Visit, text: str, error: ForgeError | None = None) -> Response:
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
