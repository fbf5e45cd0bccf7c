"""`signals --follow`: asks again whenever the session gets an event."""

import json
import select
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing

from forge.cli.asking import Asker, chosen_session
from forge.cli.display.live import Turns
from forge.config.paths import Home
from forge.events.client import wire
from forge.events.client.shapes import Json
from forge.events.client.sync import running

_SETTLE_SECONDS, _RETRY_SECONDS = 0.1, 1


def follow_signals(args: Namespace) -> None:
    asker, turns = Asker(), Turns()
    shown: Json = {}
    session = asker.ask("session", session=chosen_session(args))
    for _ in _changes(session["id"]):
        current = asker.ask("signals", session=f"{session['id']}@{session['origin']}", limit=args.limit)
        if current != shown:
            shown = current
            print(json.dumps(current)) if args.json else turns.show(current)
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
