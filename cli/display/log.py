from __future__ import annotations

import json
import shlex

from forge.cli.display.layout import counted, one_line, say, warn
from forge.events.model import TEAM_PROJECT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.cli.commands.log import Backup
    from forge.daemon.forgetting import Forgotten, Staying
    from forge.daemon.methods import Rebuilt
    from forge.events.client.shapes import LoggedEvent

_KINDS = {"offer": "teammate's skill", "tool": "ledger entry", "line": "instruction line", "run": "workflow run"}


def event(logged: LoggedEvent) -> None:
    data = json.dumps(logged["data"], ensure_ascii=False)
    shortened = data if len(data) <= 200 else data[:199] + "…"
    one_line(f"{logged['position']:>7}  {logged['session']}  {logged['type']}  {shortened}")


def backup(result: Backup) -> None:
    say(f"Wrote {result['path']}: {result['bytes'] / 1e6:.1f} MB, up to position {result['position']:,}.")


def rebuild(result: Rebuilt) -> None:
    say(f"Rebuilt the views of {counted(result['sessions'], 'session')} and {counted(result['turns'], 'turn')}.")
    warn(result["problems"], "Problem")


def forget(result: Forgotten, skill: str | None = None, tool: str | None = None, run: str | None = None) -> None:
    if result["sessions"] or result["events"]:
        what = _what(result, skill, tool, run)
        say(f"Forgot {what}. Transcripts and backups are unchanged.{_details(result, 'Removed')}")
    else:
        say("No session matches; nothing was forgotten.")


def preview(result: Forgotten, *named: str | None) -> str:
    names = result["sessions"]
    listed = (": " if names else "") + ", ".join(names[:5]) + (", …" if len(names) > 5 else "")
    return f"this would delete {_what(result, *named)} for good{listed}{_details(result, 'It would remove')}"


def _what(result: Forgotten, skill: str | None, tool: str | None, run: str | None) -> str:
    if name := skill or result.get("plan"):
        return f"{counted(result['events'], 'version')} of the {'skill' if skill else 'plan'} {name}"
    if tool or run:
        return f"the {_KINDS['tool' if tool else 'run']} {tool or run}"
    return counted(len(result["sessions"]), "session")


def _details(result: Forgotten, removed: str) -> str:
    lines = [f"{removed} {path}" for path in result.get("paths", ())]
    lines += [f"Warning: {warning}" for warning in result.get("warnings", ())]
    if result["stays"]:
        lines += [f"These stay, and may quote {'it' if len(result['sessions']) == 1 else 'them'}:"]
        lines += map(_staying, result["stays"])
    return "".join(f"\n{line}" for line in lines)


def _staying(kept: Staying) -> str:
    line = f"  the {_KINDS.get(kept['kind'], kept['kind'])} {kept['name']}"
    if kept["kind"] == "line":
        return f"{line} in {kept['project']}; `forge-cli keep {kept['name']} --undo` there removes it"
    kind = "skill" if kept["kind"] == "offer" else kept["kind"]
    whose = ["--project", kept["project"]] if kept["project"] else ["--scope", "user"] * (kind == "skill")
    if (project := kept["project"] or "").startswith(TEAM_PROJECT):
        line, whose = f"{line}, in a clone of {project.removeprefix(TEAM_PROJECT)}", []
    words = ("forge-cli", "forget", f"--{kind}", kept["name"], *whose)
    return f"{line}; `{shlex.join(words)}` deletes it"
