"""Which calls are running, and the listing of past ones.

A caller keeps a ticket locked for as long as it lives, which tells a running call from one that was cut off.
This uses os.path: pathlib takes longer to load than the listing takes.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated, Any

from forge.actions.workspace import Workspace
from forge.config.paths import Home
from forge.events import locks
from forge.events.operation import Cli, Everywhere, operation

if TYPE_CHECKING:
    from forge.projections.views.consults import Calls, ShownCall


def folder(home: Home) -> str:
    return os.path.join(home.root, "consult")


@contextmanager
def holding(home: Home, call: str) -> Iterator[None]:
    ticket = os.path.join(folder(home), f"{time.time_ns():020}-{call}")
    with open(os.open(f"{ticket}.new", os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600), "rb") as file:
        # It is locked before it has its name, or another caller could take it for a dead one's.
        fcntl.flock(file, fcntl.LOCK_EX)
        os.rename(f"{ticket}.new", f"{ticket}.ticket")
        try:
            yield
        finally:
            with suppress(FileNotFoundError):
                os.unlink(f"{ticket}.ticket")


def living_calls(home: Home) -> list[str]:
    """In the order of arrival. The tickets of dead callers are removed on the way, where that is allowed."""
    names = os.listdir(folder(home)) if os.path.isdir(folder(home)) else []
    living = []
    for name in sorted(name for name in names if name.endswith(".ticket")):
        with suppress(OSError), open(os.path.join(folder(home), name), "rb") as ticket:
            if locks.take(ticket.fileno(), fcntl.LOCK_SH):
                os.unlink(ticket.name)
            else:
                living.append(name.removesuffix(".ticket").partition("-")[2])
    return living


@operation(command="consult calls")
def listed(
    workspace: Workspace,
    id: Annotated[str | None, Cli("a call's id", word=True)] = None,
    limit: Annotated[int | None, Cli("show at most N (default: 10)")] = None,
    all: Everywhere = False,
) -> "Calls":
    return {"calls": logged(workspace, id=id or None, limit=limit, all=all)}


def logged(workspace: Workspace, **params: Any) -> "list[ShownCall]":
    found: list[ShownCall] = workspace.ask("consult/calls", **params)["calls"]
    gone = {call["id"] for call in found if call["state"] == "open"} - {*living_calls(workspace.client.home)}
    if gone:  # It may just have ended well.
        found = workspace.ask("consult/calls", **params)["calls"]
    for call in found:
        if call["state"] == "open":
            call["state"] = "outcome unknown" if call["id"] in gone else "running"
    return found
