from forge.cli.display.layout import say, table, verbatim
from forge.events.client.shapes import Json


def ui(result: Json) -> None:
    verbatim(f"Dashboard url (Ctrl-C stops it): {result['url']}")


def dismiss(result: Json) -> None:
    if "findings" not in result:
        what = f"the {result['kind']} {result['id']}: {result['title']}"
        undo = f"`forge-cli dismiss {result['id']} --undo` brings it back."
        say(f"Dismissed {what}\n{undo}" if result["dismissed"] else f"Brought back {what}")
    elif result["findings"]:
        table(("id", "kind", "dismissed"), [(row["id"], row["kind"], row["title"]) for row in result["findings"]])
        say("`forge-cli dismiss ID --undo` brings one back.")
    else:
        say("Nothing is dismissed. `forge-cli dismiss ID` takes a lesson or a candidate out of the listings.")
