"""The stages that wait for approval, the sources' health, and the expert's quota."""

from starlette.responses import Response

from forge.actions.consult.expert import is_configured
from forge.actions.workflows import gate
from forge.cli.dashboard.visit import Visit
from forge.config.errors import ForgeError


def show(visit: Visit) -> Response:
    has_expert = is_configured(visit.workspace.settings)
    return visit.page("status", has_expert=has_expert, expert=has_expert and visit.site.quota.latest())


def decide(visit: Visit) -> Response:
    verdict = visit.typed("verdict")
    if verdict not in ("approve", "reject"):
        raise ForgeError("invalid_params", "a stage is either approved or rejected")
    run, index = visit.text("run"), visit.number("index", least=0)
    waiting = visit.workspace.ask("workflow/waiting", all=True)["waiting"]
    # The page may be older than a decision made elsewhere, after which the agent went on working.
    if index is None or not any((each["run"], each["index"]) == (run, index) for each in waiting):
        raise ForgeError("stage_not_current", "that stage is no longer waiting for approval")
    done = gate.decide(visit.workspace, run, index, verdict == "approve", visit.typed("message").strip())
    return visit.redirect("/status", f"{'Approved' if done['approved'] else 'Rejected'}: {done['title']}")
