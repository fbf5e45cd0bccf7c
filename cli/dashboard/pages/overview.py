"""The first page: what to keep, what the agents are doing, and whether the skills helped."""

from starlette.responses import Response

from forge.actions import findings
from forge.cli.dashboard.pages import sessions, skills
from forge.cli.dashboard.visit import Visit

_FINDINGS, _SESSIONS, _SKILLS = 3, 5, 5


def show(visit: Visit) -> Response:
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
