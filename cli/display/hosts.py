from forge.cli.display.layout import aside, say, verbatim
from forge.events.client.shapes import Json


def setup(result: Json) -> None:
    done, planned, where = ("removed", "remove", "from") if result["removed"] else ("added", "add", "to")
    verb = f"would {planned}" if result["dryRun"] else done
    for change in result["changes"]:
        say(f"{change['host']}: {verb} {' and '.join(change['parts'])} {where} {change['path']}")
        if change["backup"]:
            say(f"  backup: {change['backup']}")
    if error := result.get("error"):
        aside(f"forge-cli: {error['message']}\n{error['nextAction']}")
    elif not result["changes"]:
        say(
            "Nothing to remove."
            if result["removed"]
            else f"Already set up: {', '.join(result['hosts']) or 'the service'}."
        )
    for note in result["notes"]:
        say(note)
    if result["changes"] and not (result["dryRun"] or result["removed"]):
        say("Restart running agents, then check the links with `forge-cli doctor`.")


def ui(result: Json) -> None:
    verbatim(f"Dashboard url (Ctrl-C stops it): {result['url']}")
