from __future__ import annotations

from forge.cli.display.layout import counted, local_time, say, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.events.client.shapes import Json
    from forge.projections.health import Source


def daemon(result: Json) -> None:
    if result["running"]:
        say(f"The daemon is running (pid {result['pid']}) on {result['socket']}")
    else:
        say("The daemon has stopped." if result.get("stopped") else "The daemon is not running.")


def status(result: Json) -> None:
    daemon(result)
    if importing := result.get("importing"):
        say(f"Still reading transcripts: {importing['filesDone']} of {importing['files']} files are done.")
    if result.get("paused"):
        say("Recording is paused; `forge-cli resume` goes on.")
    if result.get("excluded"):
        say(f"Not recorded: {', '.join(result['excluded'])}. `forge-cli exclude` says why.")
    if not result["position"]:
        say("Nothing is recorded yet; `forge-cli import` reads your history.")
    elif result["sources"]:
        held = f"{counted(result['sessions'], 'session')} and {counted(result['turns'], 'turn')}"
        say(f"The log is at position {result['position']:,}, with {held}.")
        rows = [
            (each["host"], each["files"], each["sessions"], local_time(each["lastEventAt"]))
            for each in result["sources"]
        ]
        table(("source", "files", "sessions", "last event"), rows)
    troubles(result["sources"])
    if result.get("unknownEventTypes"):
        say(f"Stored events of unknown types: {_listed(result['unknownEventTypes'])}")
    for problem in result["problems"]:
        say(f"Problem: {problem}")


def troubles(sources: list[Source]) -> None:
    for source in sources:
        host = source["host"]
        if source["badLines"]:
            say(f"{host}: skipped {counted(source['badLines'], 'unreadable line')}; see {source['badLineExamples'][0]}")
        if source["unknownRecords"]:
            say(f"{host}: skipped records of unknown types: {_listed(source['unknownRecords'])}")
        if source["unfinishedFiles"]:
            say(
                f"{host}: waiting for the rest of a half-written record in {counted(source['unfinishedFiles'], 'file')}"
            )


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{kind} ({count})" for kind, count in counts.items())


def doctor(result: Json) -> None:
    for check in result["checks"]:
        say(f"{check['level']:5} {check['name']:10} {check['detail']}", hang=17)
        if check["nextAction"]:
            say(f"{'':17}{check['nextAction']}")
