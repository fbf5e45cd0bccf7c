from __future__ import annotations

import os
from contextlib import closing

from forge.config.errors import ForgeError
from forge.config.paths import Home, transcript_folders
from forge.events.client import Client, wire
from forge.events.client.sync import connect, running, stop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace

    from forge.events.client.shapes import Json


def daemon(args: Namespace) -> Json:
    home = Home()
    if args.action == "start":
        return {"running": True, **Client().call("hello"), "socket": home.socket}
    try:
        _run(home) if args.action == "run" else stop(home, connect(home, start=False))
    except ForgeError as error:
        if error.code != "not_running":
            raise
        return {"running": False, "stopped": False}
    return {"running": False, "stopped": True}


def _run(home: Home) -> None:
    from forge.daemon.app import run

    if connection := running(home):
        with closing(connection):
            pid = connection.ask(wire.request("hello", {}))["pid"]
        raise ForgeError("already_running", f"a daemon is running (pid {pid})", "Run `forge-cli daemon stop` first.")
    run(home, on_ready=lambda: None, wait_seconds=2, foreground=True)


def status(_: Namespace | None = None) -> Json:
    """Starts no daemon."""
    from forge.config.settings import SettingsFile

    home = Home()
    return _state(home) | {"excluded": list(SettingsFile(home.settings).current().exclude)}


def _state(home: Home) -> Json:
    try:
        found: Json = Client(start=False).call("status")
        return found
    except ForgeError as error:
        if error.code not in ("not_running", "daemon_unavailable"):
            raise
        problems = [error.message] if error.code == "daemon_unavailable" else []
    from forge.cli.offline import snapshot
    from forge.events.log.read import head
    from forge.projections.catalog import require_current_views
    from forge.projections.health import health

    found = {"running": False, "pid": None, "socket": home.socket, "position": 0, "sources": [], "problems": []}
    if os.path.exists(home.database):
        with snapshot(home) as db:
            try:
                require_current_views(db)
            except ForgeError as error:
                found |= {"position": head(db), "problems": [error.message]}
            else:
                found |= health(db, transcript_folders())
    found["problems"] += problems
    return found


def doctor(_: Namespace) -> Json:
    from forge.cli.checks import run_checks

    checks = run_checks(Home())
    return {"ok": all(check["level"] != "fail" for check in checks), "checks": checks}
