from forge.cli.display.layout import say
from forge.events.client.shapes import Json


def exclude(result: Json) -> None:
    for each in result["excluded"]:
        held = f"listed in {each['file']}" if each["file"] else "kept until `forge-cli exclude --undo DIR`"
        say(f"{each['folder']}: {held}{'' if each['exists'] else '; there is no such folder'}")
    if not result["excluded"]:
        say("No folder is excluded.")
    elif result["asked"].folders and not result["asked"].undo:
        say("What is already stored stays until `forge-cli forget --project DIR`.")
