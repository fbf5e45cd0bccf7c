from __future__ import annotations

from forge.cli.display.layout import bold, counted, local_time, say

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.cli.commands.terminal import Overview
    from forge.events.client.shapes import Json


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
    for problem in result["problems"]:
        say(f"Problem: {problem}")
    print(f"\nNext: {bold(result['next'])}\nAll commands: forge-cli --help")


def completion(result: Json) -> None:
    print(result["script"])
