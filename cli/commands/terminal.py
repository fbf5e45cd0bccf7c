"""What helps a person find their way: the overview, and shell completion."""

from __future__ import annotations

import argparse
import os

from forge.cli.arguments import COMMANDS, add_arguments
from forge.cli.asking import Asker
from forge.config.paths import HOSTS, Home, transcript_folders

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.events.client.shapes import Json

_PATHS = {"FILE", "F", "PATH", "DIR", "WHAT"}


def overview(_: argparse.Namespace) -> Json:
    from forge.cli.commands.service import status

    found: Json = {"sessions": 0, "all": False, "latest": None, "lessons": 0, "candidates": 0, "waiting": 0}
    # A first daemon reads every transcript, which only a command that asks for it should set off.
    if not os.path.exists(Home().database):
        return found | {"paused": False, "problems": [], "next": "forge-cli import"}
    ask = Asker().ask
    if not (listed := ask("sessions", limit=1, own=True))["total"]:
        found["all"], listed = True, ask("sessions", limit=1, all=True, own=True)
    state = status()
    found |= {"sessions": listed["total"], "latest": next(iter(listed["sessions"]), None)}
    found |= {"paused": bool(state.get("paused")), "problems": state["problems"]}
    found["waiting"] = len(ask("workflow/waiting", all=found["all"])["waiting"])
    if not state.get("importing"):  # Mining would wait for it.
        found |= {name: ask(name, all=found["all"], limit=1)["counts"]["open"] for name in ("lessons", "candidates")}
    hooked = any(source["lastHookAt"] for source in state["sources"])
    return found | {"next": f"forge-cli {_most_useful(found, hooked)}"}


def _most_useful(found: Json, hooked: bool) -> str:
    widely = " --all" * found["all"]
    wants = (
        (found["problems"], "doctor"),
        (found["paused"], "resume"),
        (not found["sessions"], "import" if any(map(os.path.isdir, transcript_folders())) else "doctor"),
        (found["waiting"], "ui"),
        (found["lessons"], f"lessons{widely}"),
        (found["candidates"], f"candidates{widely}"),
        (not hooked, "setup"),
    )
    return next((command for wanted, command in wants if wanted), "sessions --all" if widely else "signals")


def completion(args: argparse.Namespace) -> Json:
    import shtab

    parser = argparse.ArgumentParser("forge-cli")
    commands = parser.add_subparsers()
    for name, (_, summary, _) in COMMANDS.items():
        for argument in add_arguments(commands.add_parser(name, help=summary), name):
            if argument.metavar in _PATHS:
                argument.complete = shtab.FILE
            elif argument.metavar == "HOST":
                argument.choices = HOSTS
    return {"shell": args.shell, "script": shtab.complete(parser, args.shell)}
