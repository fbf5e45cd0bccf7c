"""How things stand: the first page, and the page of approvals and health."""

from pathlib import Path
from typing import NamedTuple

from starlette.responses import Response

from forge.actions import findings
from forge.actions.consult.expert import is_configured
from forge.actions.files import file_errors
from forge.actions.workflows import gate
from forge.actions.workflows.runs import Choice
from forge.cli.dashboard.pages import sessions, skills
from forge.cli.dashboard.visit import Visit
from forge.config.errors import ForgeError
from forge.events.model import iso
from forge.projections.workflows.records import Decision

_FINDINGS, _SESSIONS, _SKILLS = 3, 5, 5
_MOST_FILES = 50


class Card(NamedTuple):
    review: gate.Review
    changed: str | None
    written: dict[str, str]  # when each of the first files last changed
    decision: Decision | None  # the last one on this stage
    decided_at: str


def overview(visit: Visit) -> Response:
    """What to keep, what the agents are doing, and whether the skills helped."""
    listing = visit.ask("sessions", limit=sessions.PAGE, own=True)
    active = sessions.active(visit, listing["sessions"])
    in_use = [skill for skill in skills.with_stats(visit) if not skill["retired"]]
    return visit.page(
        "overview",
        kinds=findings.sections(visit.ask, state="open", limit=_FINDINGS),
        active=active,
        recent=[] if active else listing["sessions"][:_SESSIONS],
        total=listing["total"],
        skills=sorted(in_use, key=lambda skill: skill["stats"]["committedAt"], reverse=True)[:_SKILLS],
        skill_count=len(in_use),
    )


def show(visit: Visit) -> Response:
    """The stages that wait for approval, the sources' health, and the expert's quota."""
    has_expert = is_configured(visit.workspace.settings)
    expert = has_expert and visit.site.quota.latest()
    # The oldest first, so that one that arrives moves no other.
    cards = [(each, _card(visit, each["run"], each["index"])) for each in reversed(visit.waiting)]
    return visit.page(
        "status", daemon=visit.workspace.client.call("status"), has_expert=has_expert, expert=expert, cards=cards
    )


def _card(visit: Visit, name: str, index: int) -> Card | ForgeError:
    """A file that cannot be read spoils only its own card."""
    try:
        run = Choice(name).find(visit.workspace.ask)
        review = gate.review_of(run, index)
        with file_errors():
            paths = ((file, Path(run.workspace, file)) for file in list(review.files)[:_MOST_FILES])
            written = {file: iso(int(path.stat().st_mtime * 1000)) for file, path in paths if path.exists()}
    except ForgeError as error:
        return error
    return Card(
        review,
        review.changes(visit.workspace.client.home.root),
        written,
        run.decision,
        iso(run.decision.at if run.decision else 0),
    )


def decide(visit: Visit) -> Response:
    verdict = visit.typed("verdict")
    if verdict not in ("approve", "reject"):
        raise ForgeError("invalid_params", "a stage is either approved or rejected")
    run, index = visit.text("run"), visit.number("index", least=0)
    waiting = visit.workspace.ask("workflow/waiting", all=True)["waiting"]
    # The page may be older than a decision made elsewhere, after which the agent went on working.
    stage = next((each for each in waiting if (each["run"], each["index"]) == (run, index)), None)
    if index is None or not stage:
        raise ForgeError("stage_not_current", "that stage is no longer waiting for approval")
    message = visit.typed("message").strip()
    done = gate.decide(visit.workspace, run, index, verdict == "approve", message, seen=visit.text("seen"))
    return visit.redirect(
        "/status", f"{'Approved' if done['approved'] else 'Rejected'}: {done['title']} ({stage['mission']})"
    )
