from forge.cli.display.layout import counted, say
from forge.cli.display.queries import marks
from forge.cli.display.service import troubles
from forge.events.client.shapes import Json

mark = marks


def import_(result: Json) -> None:
    if not (result["files"] or result["plugin"]):
        where = " there." if result["asked"].paths else ". `forge-cli doctor` shows where forge looks."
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


def emit(result: Json) -> None:
    if result.get("excluded"):
        say("Nothing was stored: the session has worked in an excluded folder.")
    else:
        repeats = f", skipped {counted(result['duplicates'], 'duplicate')}" if result["duplicates"] else ""
        say(f"Appended {counted(result['appended'], 'event')}{repeats}. The log is at position {result['position']:,}.")


def pause(_: Json) -> None:
    say("Paused. Nothing that happens before `forge-cli resume` will be recorded.")


def resume(_: Json) -> None:
    say("Recording.")
