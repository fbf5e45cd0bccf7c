"""The commands that start forge's processes, and connect them to hosts and to a browser."""

from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Required, TypedDict

from forge.actions.workspace import Workspace
from forge.cli.parser import Invocation
from forge.config.errors import ForgeError, UsageError
from forge.config.paths import Home
from forge.events.client import wire
from forge.events.client.sync import connect, running, stop
from forge.events.operation import Cli, Command, Group, operation

if TYPE_CHECKING:
    from forge.actions.setup.apply import Setup


class Daemon(TypedDict, total=False):
    running: Required[bool]
    version: str
    pid: int | None
    socket: str
    stopped: bool  # by this command


@operation(command=Command("daemon start", "start or stop the daemon, or run it in the foreground", Group.UPKEEP))
def start(workspace: Workspace) -> Daemon:
    found = workspace.client.call("hello")
    return Daemon(running=True, version=found["version"], pid=found["pid"], socket=Home().socket)


@operation(command="daemon stop")
def stop_daemon(workspace: Workspace) -> Daemon:
    try:
        stop(Home(), connect(Home(), start=False))
    except ForgeError as error:
        if error.code != "not_running":
            raise
        return {"running": False, "stopped": False}
    return {"running": False, "stopped": True}


@operation(command="daemon run")
def run_here(workspace: Workspace) -> Daemon:
    from forge.daemon.app import run

    home = Home()
    if connection := running(home):
        with closing(connection):
            pid = connection.ask(wire.request("hello", {}))["pid"]
        raise ForgeError("already_running", f"a daemon is running (pid {pid})", "Run `forge-cli daemon stop` first.")
    run(home, on_ready=lambda: None, wait_seconds=2, foreground=True)
    return {"running": False, "stopped": True}


@operation(command=Command("setup", "add forge's hooks, MCP server and skill to your agents"), writes=True)
def setup(
    workspace: Workspace,
    hosts: Annotated[Sequence[str], Cli("default: all that are found", "HOST", word=True, reads="host")] = (),
    service: Annotated[bool, Cli("also keep the daemon running, with systemd or launchd")] = False,
    dry_run: Annotated[bool, Cli("only say what would change")] = False,
    remove: Annotated[bool, Cli("take out what `setup` added")] = False,
) -> "Setup":
    from forge.actions.setup.apply import setup

    return setup(list(hosts), service, dry_run, remove)


@operation(command=Command("hook", "handle a hook payload from stdin; always exits 0", Group.UPKEEP), writes=True)
def hook(workspace: Workspace, host: Annotated[str, Cli("its host", word=True)]) -> None:
    from forge.config.install.hook import main

    home = Home()
    main(host, home.root, home.chosen)


@operation(command=Command("mcp", "serve MCP on stdin and stdout", Group.UPKEEP))
def mcp(workspace: Workspace) -> None:
    from forge.cli.mcp.server import serve

    serve()


@operation(command=Command("ui", "open the dashboard in a browser, and serve it until Ctrl-C", Group.KEEPING))
def ui(
    workspace: Workspace,
    asked: Invocation,
    open: Annotated[bool, Cli("only print its address")] = True,
    port: Annotated[int, Cli("listen on this loopback port (default: a free one)")] = 0,
) -> None:
    from forge.cli.dashboard.server import serve

    if port > 65535:
        raise UsageError(f"a port is at most 65535, not {port}")
    serve(workspace.cwd, port, open, lambda url: asked.show({"url": url}))
