from __future__ import annotations

from forge.cli.display.layout import WHOLE_NAME, counted, local_time, say, table, verbatim, warn
from forge.cli.display.skills import listing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.actions.skills.offers import Accepted
    from forge.cli.commands.team import Joined
    from forge.daemon.team.service import Flushed, Project, Shared, Sharing, TeamStatus
    from forge.projections.views.offers import Offers


def team_join(result: Joined) -> None:
    say(f"Joined {', '.join(result['servers'])} as origin {result['origin']}.")
    for remote in result["unshared"]:
        say(f"{remote} is no longer shared, since this is another team.")
    if not any(project["shared"] for project in result["projects"]):
        say("Nothing is sent until you run `forge-cli team share` in a project.")


def team_leave(_: TeamStatus) -> None:
    say("This machine is in no team. What was exchanged stays where it is.")


def team_share(result: Shared) -> None:
    say(f"{result['remote']} is shared. `forge-cli team status` shows how far it has come.")


def team_unshare(result: Sharing) -> None:
    say(f"{result['remote']} is no longer shared. What was sent stays with the team until you `forget` it.")


def team_accept(result: Accepted) -> None:
    say(f"Installed {result['name']} from {result['origin']} as {', '.join(result['paths'])}")
    warn(result["warnings"])


def what_leaves(preview: Shared) -> str:
    sends = preview["sends"]
    lines = [
        f"Sharing {preview['remote']} (key {preview['key']}) sends this to {', '.join(preview['servers'])}:",
        f"- {counted(sends['sessions'], 'session')} with {counted(sends['events'], 'event')}: prompts, replies,"
        " commands, their output, file contents that agents read or wrote, and paths",
        f"- {counted(sends['ledgerChanges'], 'ledger change')}, and {counted(sends['skills'], 'version')} of the"
        " project's skills",
        "- all such that follows in this project, until `forge-cli team unshare`",
        "Secrets that forge recognises are redacted. Everyone who can read the stream can read the rest.",
    ]
    return "\n".join([*lines, *_withheld(sends["withheld"])])


def _withheld(count: int) -> list[str]:
    reason = "as they name no folder, are excluded, or may quote another project"
    return [f"Sessions and decisions that stay here, {reason}: {count:,}"] if count else []


def team_status(result: TeamStatus) -> None:
    if not result["joined"]:
        say(f"This machine (origin {result['origin']}) is in no team; `forge-cli team join URL` joins one.")
    else:
        say(f"This machine is origin {result['origin']}, at {', '.join(result['servers'])}.")
        if result["projects"]:
            headings = ("project", "key", "state", "unsent", "withheld", "teammates", "sessions")
            table(headings, map(_row, result["projects"]), WHOLE_NAME)
        else:
            say("No project is shared; run `forge-cli team share` in one.")
    _troubles(result)


def _row(project: Project) -> tuple[object, ...]:
    state = "unshared" if not project["shared"] else "connected" if project["connected"] else "offline"
    theirs = [each["sessions"] for each in project["teammates"]]
    return project["remote"], project["key"], state, project["unsent"], project["withheld"], len(theirs), sum(theirs)


def _troubles(result: TeamStatus) -> None:
    for project in result["projects"]:
        if waiting := project["unforgotten"]:
            say(f"{project['remote']}: {counted(waiting, 'session')} still to be removed from the stream.")
    warn(result["problems"], "Problem")


def team_flush(result: Flushed) -> None:
    if not result["ok"]:
        unsent = sum(project["unsent"] for project in result["projects"])
        say(f"Not delivered in time; unsent events: {unsent:,}. The daemon goes on trying.")
    elif not any(project["shared"] for project in result["projects"]):
        say("No project is shared, so there was nothing to send.")
    else:
        say("The server has everything." + ("" if result["caughtUp"] else " Teammates' events are still to be read."))
    for project in result["projects"]:
        for line in _withheld(project["withheld"]):
            say(f"{project['remote']}: {line}")
    _troubles(result)


def team_offers(result: Offers) -> None:
    if not (offers := result["offers"]):
        say("No skill is on offer.")
    elif "content" in offers[0]:
        for offer in offers:
            say(f"Offer {offer['id']} from {offer['origin']}, {local_time(offer['at'])}")
            verbatim(f"Description: {offer['description']}\n\n{offer['content']}")
            if offer["scripts"]:
                verbatim(listing(offer["scriptTexts"]))
            say("It is installed." if offer["installed"] else f"`forge-cli team accept {offer['id']}` installs it.")
    else:
        rows = [
            (each["name"], each["id"], each["origin"], "yes" if each["installed"] else "no", each["description"])
            for each in offers
        ]
        table(("skill", "id", "from", "installed", "description"), rows)
        say("`forge-cli team offers NAME` shows one's text.")
