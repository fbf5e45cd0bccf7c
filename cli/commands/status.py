"""How things stand: `status` and the overview.

They are to start as fast as a query, so their types exist only for the checker, and `cli/operations.py` declares them.
"""

from __future__ import annotations

import os

from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.config.paths import Home, transcript_folders
from forge.events.client import Client

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Required, TypedDict

    from forge.cli.commands.service import Daemon
    from forge.projections.health import Source
    from forge.projections.views.sessions import ShownSession

    class Status(Daemon, total=False):
        position: Required[int]
        sources: Required[list[Source]]
        problems: Required[list[str]]
        excluded: list[str]
        importing: dict[str, int] | None
        # The rest need a log whose views are current.
        origin: str | None
        paused: bool
        sessions: int
        turns: int
        unknownEventTypes: dict[str, int]

    class Overview(TypedDict):
        sessions: int
        all: bool
        latest: ShownSession | None
        lessons: int
        candidates: int
        waiting: int
        paused: bool
        problems: list[str]
        next: str


def status(workspace: Workspace) -> Status:
    """Starts no daemon."""
    try:
        found: Status = Client(start=False).call("status")
        return found
    except ForgeError as error:
        if error.code not in ("not_running", "daemon_unavailable"):
            raise
        problems = [error.message] if error.code == "daemon_unavailable" else []
    from forge.actions.offline import snapshot
    from forge.events.log.read import head
    from forge.projections.catalog import require_current_views
    from forge.projections.health import health

    home = Home()
    found = {"running": False, "pid": None, "socket": home.socket, "position": 0, "sources": [], "problems": []}
    if os.path.exists(home.database):
        with snapshot(home) as db:
            try:
                require_current_views(db)
            except ForgeError as error:
                found |= {"position": head(db), "problems": [error.message]}
            else:
                found = {**found, **health(db, transcript_folders())}
    found["problems"] += problems
    return found | {"excluded": list(workspace.settings.exclude)}


def overview(workspace: Workspace) -> Overview:
    found: Overview = {
        "sessions": 0,
        "all": False,
        "latest": None,
        "lessons": 0,
        "candidates": 0,
        "waiting": 0,
        "paused": False,
        "problems": [],
        "next": "forge-cli import",
    }
    # A first daemon reads every transcript, which only a command that asks for it should set off.
    if not os.path.exists(Home().database):
        return found
    ask = workspace.ask
    if not (listed := ask("sessions", limit=1, own=True, fold=True))["total"]:
        found["all"], listed = True, ask("sessions", limit=1, all=True, own=True, fold=True)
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
