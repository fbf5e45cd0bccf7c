import os
from contextlib import closing

from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.config.paths import Home, transcript_folders
from forge.events.client import Client, wire
from forge.events.client.shapes import Json
from forge.events.client.sync import connect, running, stop
from forge.events.operation import Command, Group, operation


@operation(command=Command("daemon start", "start or stop the daemon, or run it in the foreground", Group.UPKEEP))
def start(workspace: Workspace) -> Json:
    return {"running": True, **workspace.client.call("hello"), "socket": Home().socket}


@operation(command="daemon stop")
def stop_daemon(workspace: Workspace) -> Json:
    try:
        stop(Home(), connect(Home(), start=False))
    except ForgeError as error:
        if error.code != "not_running":
            raise
        return {"running": False, "stopped": False}
    return {"running": False, "stopped": True}


@operation(command="daemon run")
def run_here(workspace: Workspace) -> Json:
    from forge.daemon.app import run

    home = Home()
    if connection := running(home):
        with closing(connection):
            pid = connection.ask(wire.request("hello", {}))["pid"]
        raise ForgeError("already_running", f"a daemon is running (pid {pid})", "Run `forge-cli daemon stop` first.")
    run(home, on_ready=lambda: None, wait_seconds=2, foreground=True)
    return {"running": False, "stopped": True}


@operation(command=Command("status", "show the daemon's state and what each source has given", Group.UPKEEP))
def status(workspace: Workspace) -> Json:
    """Starts no daemon."""
    try:
        found: Json = Client(start=False).call("status")
        return found
    except ForgeError as error:
        if error.code not in ("not_running", "daemon_unavailable"):
            raise
        problems = [error.message] if error.code == "daemon_unavailable" else []
    from forge.actions.offline import snapshot
    from forge.config.settings import SettingsFile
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
                found |= health(db, transcript_folders())
    found["problems"] += problems
    return found | {"excluded": list(SettingsFile(home.settings).current().exclude)}


@operation(command=Command("doctor", "check the settings, the daemon, the database and the hosts' links", Group.UPKEEP))
def doctor(workspace: Workspace) -> Json:
    from forge.cli.checks import run_checks

    checks = run_checks(Home())
    return {"ok": all(check["level"] != "fail" for check in checks), "checks": checks}
