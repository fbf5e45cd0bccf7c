from __future__ import annotations

import json

from forge.cli.display.layout import counted, one_line, say

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.cli.commands.log import Backup
    from forge.daemon.methods import Rebuilt
    from forge.events.client.shapes import LoggedEvent


def event(logged: LoggedEvent) -> None:
    data = json.dumps(logged["data"], ensure_ascii=False)
    shortened = data if len(data) <= 200 else data[:199] + "…"
    one_line(f"{logged['position']:>7}  {logged['session']}  {logged['type']}  {shortened}")


def backup(result: Backup) -> None:
    say(f"Wrote {result['path']}: {result['bytes'] / 1e6:.1f} MB, up to position {result['position']:,}.")


def rebuild(result: Rebuilt) -> None:
    say(f"Rebuilt the views of {counted(result['sessions'], 'session')} and {counted(result['turns'], 'turn')}.")
    for problem in result["problems"]:
        say(f"Problem: {problem}")
