"""Installing a teammate's skill."""

from collections.abc import Callable

from forge.actions.skills import document, rules
from forge.actions.skills.publish import Published, publish, versions
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json
from forge.projections.findings import template


class Accepted(Published):
    offer: str
    origin: str
    runs: list[str]


def accept(workspace: Workspace, name: str, force: bool, confirm: Callable[[list[str]], None]) -> Accepted:
    """`name` is a skill's name or an offer's id. `confirm` gets what loading the skill would run, and may raise."""
    offer = _chosen(workspace.ask("team/offers", name=name)["offers"], name)
    # Only the body is taken. Front matter can grant tools and add hooks, so it is written anew.
    kind = "workflow" if offer["kind"] == "workflow" else "guidance"
    draft = rules.Draft(offer["name"], offer["description"], document.parts(offer["content"])[1], kind, "project")
    try:
        rules.check(draft, workspace.settings.max_text_chars - document.FRONT_MATTER_CHARS)
    except ForgeError as error:
        raise ForgeError(error.code, error.message, "Ask its author to correct it. Nothing was written.") from None
    earlier = versions(workspace, draft.name, "project")
    if earlier and earlier[-1]["cause"] not in ("accept", "retire") and not (force or offer["installed"]):
        next_action = "Use --force to replace it; `forge-cli skills restore` can then bring yours back."
        raise ForgeError("skill_exists", f"you have a skill {draft.name} of your own in this project", next_action)
    if commands := template.commands_in(document.render(draft)):
        confirm(commands)
    version = {
        "name": draft.name,
        "project": workspace.project,
        "cause": "accept",
        "kind": kind,
        "description": draft.description,
        "content": document.render(draft),
        "turns": [],
        "offer": offer["id"],
    }
    return {**publish(workspace, version, [], force), "offer": offer["id"], "origin": offer["origin"], "runs": commands}


def _chosen(offers: list[Json], name: str) -> Json:
    offers = [offer for offer in offers if offer["id"] == name] or offers
    if not offers:
        raise ForgeError("offer_not_found", f"no teammate offers {name!r} here", "See `forge-cli team offers`.")
    if len({offer["id"] for offer in offers}) > 1:
        listed = ", ".join(f"{offer['id']} from {offer['origin']}" for offer in offers)
        raise ForgeError("ambiguous_offer", f"several versions of {name} are offered: {listed}", "Give the offer's id.")
    return offers[0]
