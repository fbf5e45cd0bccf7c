"""The stages that wait for approval, the sources' health, and the expert's quota."""

from contextlib import suppress

from starlette.responses import Response

from forge.actions.consult.expert import is_configured
from forge.actions.workflows import gate
from forge.actions.workflows.runs import Choice
from forge.cli.dashboard.visit import Visit
from forge.config.errors import ForgeError


def show(visit: Visit) -> Response:
    has_expert = is_configured(visit.workspace.settings)
    expert = has_expert and visit.site.quota.latest()
    reviews = {each["run"]: _review(visit, each["run"], each["index"]) for each in visit.waiting}
    home = visit.workspace.client.home.root
    return visit.page("status", has_expert=has_expert, expert=expert, reviews=reviews, forge_home=home)


def _review(visit: Visit, run: str, index: int) -> gate.Review | None:
    """A file that cannot be read spoils no page. The decision reports it."""
    with suppress(ForgeError):
        return gate.review_of(Choice(run).find(visit.workspace.ask), index)
    return None


def decide(visit: Visit) -> Response:
    verdict = visit.typed("verdict")
    if verdict not in ("approve", "reject"):
        raise ForgeError("invalid_params", "a stage is either approved or rejected")
    run, index = visit.text("run"), visit.number("index", least=0)
    waiting = visit.workspace.ask("workflow/waiting", all=True)["waiting"]
    # The page may be older than a decision made elsewhere, after which the agent went on working.
    if index is None or not any((each["run"], each["index"]) == (run, index) for each in waiting):
        raise ForgeError("stage_not_current", "that stage is no longer waiting for approval")
    message = visit.typed("message").strip()
    done = gate.decide(visit.workspace, run, index, verdict == "approve", message, seen=visit.text("seen"))
    return visit.redirect("/status", f"{'Approved' if done['approved'] else 'Rejected'}: {done['title']}")
