from __future__ import annotations

from forge.cli.display.layout import aside, bold, counted, local_time, say, table, verbatim, warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.actions.setup.apply import Setup
    from forge.cli.commands.doctor import Checks
    from forge.cli.commands.service import Daemon
    from forge.cli.commands.status import Overview, Status
    from forge.cli.help import Completion
    from forge.events.client.shapes import Json
    from forge.projections.health import Source


def daemon(result: Daemon) -> None:
    if result["running"]:
        say(f"The daemon is running (pid {result['pid']}) on {result['socket']}")
    else:
        say("The daemon has stopped." if result.get("stopped") else "The daemon is not running.")


def status(result: Status) -> None:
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
    warn(result["problems"], "Problem")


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


def doctor(result: Checks) -> None:
    for check in result["checks"]:
        say(f"{check['level']:5} {check['name']:10} {check['detail']}", hang=17)
        if check["nextAction"]:
            say(f"{'':17}{check['nextAction']}")


def overview(result: Overview) -> None:
    if latest := result["latest"]:
        where = "in other projects, none in this one" if result["all"] else "in this project"
        say(f"{counted(result['sessions'], 'session')} {where}.")
        about = ", ".join(
            filter(None, (latest["host"], counted(latest["turns"], "turn"), local_time(latest["lastAt"])))
        )
        say(f"Latest: {(latest['title'] or latest['id'])[:60]} ({about})")
    else:
        say("forge keeps a record of your coding agents' sessions. Nothing is recorded yet.")
    findings = {"recurring error": result["lessons"], "rewritten script": result["candidates"]}
    if found := [counted(number, noun) for noun, number in findings.items() if number]:
        say(f"Worth keeping: {' and '.join(found)}.")
    if result["waiting"]:
        say(f"Waiting for your approval: {counted(result['waiting'], 'stage')}.")
    if result["paused"]:
        say("Recording is paused.")
    warn(result["problems"], "Problem")
    print(f"\nNext: {bold(result['next'])}\nAll commands: forge-cli --help")


def completion(result: Completion) -> None:
    print(result["script"])


def setup(result: Setup) -> None:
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
