"""The stages that wait for approval, the sources' health, and the expert's quota."""

from starlette.responses import Response

from forge.actions.consult.expert import is_configured
from forge.actions.workflows import gate
from forge.cli.dashboard.visit import Visit
from forge.config.errors import ForgeError


def show(visit: Visit) -> Response:
    daemon = visit.workspace.client.call("status")
    has_expert = is_configured(visit.workspace.settings)
    return visit.page("status", daemon=daemon, has_expert=has_expert, expert=has_expert and visit.site.quota.latest())


def decide(visit: Visit) -> Response:
    verdict = visit.typed("verdict")
    if verdict not in ("approve", "reject"):
        raise ForgeError("invalid_params", "a stage is either approved or rejected")
    index = visit.number("index", least=0) or 0
    done = gate.decide(visit.workspace, visit.text("run"), index, verdict == "approve", visit.typed("message").strip())
    return visit.redirect("/status", f"{'Approved' if done['approved'] else 'Rejected'}: {done['title']}")
