"""What helps a person find their way: the overview, shell completion, and the question before a call."""

import os
import sys
from typing import TYPE_CHECKING, Annotated, Literal, TypedDict

from forge.actions.workspace import Workspace
from forge.cli.parser import COMMANDS
from forge.config.paths import HOSTS, Home, is_agents_shell, transcript_folders
from forge.events.client.shapes import Json
from forge.events.operation import Cli, Command, Group, operation

if TYPE_CHECKING:
    from forge.actions.consult.approval import ApprovalNeeded
    from forge.projections.views.sessions import ShownSession

_PATHS = {"FILE", "F", "PATH", "DIR", "WHAT"}


class Overview(TypedDict):
    sessions: int
    all: bool
    latest: "ShownSession | None"
    lessons: int
    candidates: int
    waiting: int
    paused: bool
    problems: list[str]
    next: str


@operation(command=Command("overview", "say how things stand and what to do next; the default"))
def overview(workspace: Workspace) -> Overview:
    from forge.cli.commands.service import status

    found = Overview(
        sessions=0,
        all=False,
        latest=None,
        lessons=0,
        candidates=0,
        waiting=0,
        paused=False,
        problems=[],
        next="forge-cli import",
    )
    # A first daemon reads every transcript, which only a command that asks for it should set off.
    if not os.path.exists(Home().database):
        return found
    ask = workspace.ask
    if not (listed := ask("sessions", limit=1, own=True))["total"]:
        found["all"], listed = True, ask("sessions", limit=1, all=True, own=True)
    state = status(workspace)
    found |= {"sessions": listed["total"], "latest": next(iter(listed["sessions"]), None)}
    found |= {"paused": bool(state.get("paused")), "problems": state["problems"]}
    found["waiting"] = len(ask("workflow/waiting", all=found["all"])["waiting"])
    if not state.get("importing"):  # Mining would wait for it.
        for name in ("lessons", "candidates"):
            found[name] = ask(name, all=found["all"], limit=1)["counts"]["open"]
    hooked = any(source["lastHookAt"] for source in state["sources"])
    return found | {"next": f"forge-cli {_most_useful(found, hooked)}"}


def _most_useful(found: Overview, hooked: bool) -> str:
    widely = " --all" * found["all"]
    wants = (
        (found["problems"], "doctor"),
        (found["paused"], "resume"),
        (not found["sessions"], "import" if any(map(os.path.exists, transcript_folders())) else "doctor"),
        (found["waiting"], "ui"),
        (found["lessons"], f"lessons{widely}"),
        (found["candidates"], f"candidates{widely}"),
        (not hooked, "setup"),
    )
    return next((command for wanted, command in wants if wanted), "sessions --all" if widely else "signals")


@operation(command=Command("completion", "print the script that completes commands in a shell", Group.UPKEEP))
def completion(
    workspace: Workspace, shell: Annotated[Literal["bash", "zsh", "fish"], Cli("your shell", word=True)]
) -> Json:
    import argparse

    import shtab

    from forge.cli.help import add_arguments

    parser = argparse.ArgumentParser("forge-cli")
    commands = parser.add_subparsers()
    for name, command in COMMANDS.items():
        for argument in add_arguments(commands.add_parser(name, help=command["summary"]), name):
            if argument.metavar in _PATHS:
                argument.complete = shtab.FILE
            elif argument.metavar == "HOST":
                argument.choices = HOSTS
    return {"shell": shell, "script": shtab.complete(parser, shell)}


def require_yes(needed: "ApprovalNeeded") -> str:
    """The question that the person at the terminal has said yes to."""
    from forge.actions.consult.approval import declined
    from forge.cli.display.escape import inert

    # Some hosts give their agent's shell a terminal, in which it could type the answer.
    if not sys.stderr.isatty() or is_agents_shell():
        raise needed
    # stdin may have held the message, so the answer is read from the terminal that shows the question.
    with open(os.open(os.ttyname(sys.stderr.fileno()), os.O_RDONLY | os.O_NOCTTY), "rb") as terminal:
        print(f"{inert(needed.question)}\n\nSend it? [y/N] ", end="", file=sys.stderr, flush=True)
        if terminal.readline().strip().lower() not in (b"y", b"yes"):
            raise declined()
    return needed.question
