"""Installing a teammate's skill."""

from collections.abc import Callable

from forge.actions.skills import document, rules
from forge.actions.skills.publish import Published, publish
from forge.actions.skills.versions import Known, NewVersion, files_of
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json
from forge.projections.findings import template


class Accepted(Published):
    offer: str
    origin: str
    runs: list[str]
    scripts: dict[str, str]


Confirm = Callable[[list[str], dict[str, str]], None]


def accept(workspace: Workspace, name: str, force: bool, confirm: Confirm) -> Accepted:
    """`name` is a skill's name or an offer's id.

    `confirm` gets what loading the skill would run and the texts of its scripts, and may raise.
    """
    offer = _chosen(workspace.ask("team/offers", name=name)["offers"], name)
    # Only the body is taken. Front matter can grant tools and add hooks, so it is written anew.
    kind = "workflow" if offer["kind"] == "workflow" else "guidance"
    draft = rules.Draft(offer["name"], offer["description"], document.parts(offer["content"])[1], kind, "project")
    draft.scripts = offer["scriptTexts"]
    try:
        rules.check(draft, workspace.settings.max_text_chars - document.FRONT_MATTER_CHARS)
    except ForgeError as error:
        raise ForgeError(error.code, error.message, "Ask its author to correct it. Nothing was written.") from None
    causes = Known(workspace, draft.name, "project").causes
    if causes and causes[-1] not in ("accept", "retire") and not (force or offer["installed"]):
        next_action = "Use --force to replace it; `forge-cli skills restore` can then bring yours back."
        raise ForgeError("skill_exists", f"you have a skill {draft.name} of your own in this project", next_action)
    text = document.render(draft)
    if (commands := template.commands_in(text)) or draft.scripts:
        confirm(commands, draft.scripts)
    files = files_of(text, draft.scripts)
    version = NewVersion(draft.name, "project", "accept", kind, draft.description, files, offer=offer["id"])
    published = publish(workspace, version, [], force)
    return {**published, "offer": offer["id"], "origin": offer["origin"], "runs": commands, "scripts": draft.scripts}


def _chosen(offers: list[Json], name: str) -> Json:
    offers = [offer for offer in offers if offer["id"] == name] or offers
    if not offers:
        raise ForgeError("offer_not_found", f"no teammate offers {name!r} here", "See `forge-cli team offers`.")
    if len({offer["id"] for offer in offers}) > 1:
        listed = ", ".join(f"{offer['id']} from {offer['origin']}" for offer in offers)
        raise ForgeError("ambiguous_offer", f"several versions of {name} are offered: {listed}", "Give the offer's id.")
    return offers[0]
