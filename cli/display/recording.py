from __future__ import annotations

from forge.cli.display.layout import counted, say
from forge.cli.display.queries import marks
from forge.cli.display.service import troubles

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from forge.cli.commands.exclusion import Exclusions
    from forge.events.client.shapes import Appended, Json

mark = marks


def import_(result: Json, paths: Sequence[str] = ()) -> None:
    if not (result["files"] or result["plugin"]):
        where = " there." if paths else ". `forge-cli doctor` shows where forge looks."
        say(f"Found no transcripts{where}")
    held = f"{counted(result['sessions'], 'session')} and {counted(result['turns'], 'turn')}"
    if result["files"] or result["sessions"]:
        say(f"Read {counted(result['files'], 'file')}. The log holds {held}.")
    if result["skipped"]:
        say(f"Skipped {counted(len(result['skipped']), 'file')} that forge cannot read, such as {result['skipped'][0]}")
    if result.get("paused"):
        say("Recording is paused, as it was when the export was made; `forge-cli resume` goes on.")
    if result.get("trustLeftOut"):
        say("The export also holds trust and approvals. If it is your own, run this again with --restore.")
    troubles(result["sources"])
    if plugin := result["plugin"]:
        news = f"{plugin['tools']} new ledger entries and {plugin['distilled']} distilled turns"
        say(f"From {counted(plugin['files'], 'file')} of the skill-forge plugin: {news}.")
        for warning in plugin["warnings"]:
            say(f"Warning: {warning}")


def emit(result: Appended) -> None:
    if result.get("excluded"):
        say("Nothing was stored: the session has worked in an excluded folder.")
    else:
        repeats = f", skipped {counted(result['duplicates'], 'duplicate')}" if result["duplicates"] else ""
        say(f"Appended {counted(result['appended'], 'event')}{repeats}. The log is at position {result['position']:,}.")


def pause(_: Json) -> None:
    say("Paused. Nothing that happens before `forge-cli resume` will be recorded.")


def resume(_: Json) -> None:
    say("Recording.")


def exclude(result: Exclusions, folders: Sequence[str] = (), undo: bool = False) -> None:
    for each in result["excluded"]:
        held = f"listed in {each['file']}" if each["file"] else "kept until `forge-cli exclude --undo DIR`"
        say(f"{each['folder']}: {held}{'' if each['exists'] else '; there is no such folder'}")
    if not result["excluded"]:
        say("No folder is excluded.")
    elif folders and not undo:
        say("What is already stored stays until `forge-cli forget --project DIR`.")
