"""The forms of `signals` and `notices` that go on after printing."""

import json
import select
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from typing import Annotated

from forge.actions.workspace import Workspace
from forge.cli.parser import Invocation
from forge.config.paths import Home
from forge.events.client import wire
from forge.events.client.sync import running
from forge.events.operation import Cli, operation

_SETTLE_SECONDS, _RETRY_SECONDS = 0.1, 1


@operation(command="notices", session="needed")
def acknowledge(
    workspace: Workspace, asked: Invocation, ack: Annotated[bool, Cli("count them as given once they are printed")]
) -> None:
    asked.show(due := workspace.ask("notices", session=workspace.session))
    workspace.ask("notices/ack", session=workspace.session, ids=[notice["id"] for notice in due["notices"]])


@operation(command="signals", session="needed")
def follow(
    workspace: Workspace,
    asked: Invocation,
    follow: Annotated[bool, Cli("keep it up to date; with --json, one document a line")],
    limit: Annotated[int | None, Cli("show at most N turns (default: 20)")] = None,
) -> None:
    """Asks again whenever the session gets an event."""
    from forge.cli.display.queries import LiveTurns

    turns, shown = LiveTurns(), None
    session = workspace.ask("session", session=workspace.session)
    for _ in _changes(session["id"]):
        current = workspace.ask("signals", session=f"{session['id']}@{session['origin']}", limit=limit)
        if current != shown:
            shown = current
            print(json.dumps(current)) if asked.json else turns.show(current)
            sys.stdout.flush()


def _changes(session: str) -> Iterator[None]:
    """Yields at once, and then after each burst of events. A daemon that was stopped is waited for, not started."""
    yield
    while True:
        try:
            if connection := running(Home()):
                with closing(connection):
                    position = connection.ask(wire.request("status", {}))["position"]
                    connection.ask(wire.request("subscribe", {"after": position, "session": session}))
                    yield
                    while connection.socket.recv(1 << 20):
                        time.sleep(_SETTLE_SECONDS)
                        while select.select([connection.socket], [], [], 0)[0] and connection.socket.recv(1 << 20):
                            pass
                        yield
        except OSError:
            pass
        time.sleep(_RETRY_SECONDS)
