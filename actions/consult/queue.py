"""One call at a time across processes, in the order of their tickets.

The expert's processes inherit the lock, which so outlasts a caller that is killed.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from forge.actions.consult import calls
from forge.actions.consult.expert import Channel, Expert, Survived
from forge.actions.files import file_errors
from forge.actions.workspace import Workspace
from forge.config.paths import Home
from forge.events import locks

_POLL_SECONDS = 0.01
_LEFTOVER_SECONDS = 5  # beyond the grace, in which the runner's guard stops the processes of a killed caller
_ID_BYTES = 6


def new_id() -> str:
    return os.urandom(_ID_BYTES).hex()


@contextmanager
def at_the_front(workspace: Workspace, expert: Expert, call: str, deadline: float | None = None) -> Iterator[Channel]:
    home = workspace.client.home
    with ExitStack() as stack:
        with file_errors():
            home.create()
            os.makedirs(calls.folder(home), mode=0o700, exist_ok=True)
            stack.enter_context(calls.holding(home, call))
            lock = os.open(_lock_path(home), os.O_RDWR | os.O_CREAT, 0o600)
            stack.callback(os.close, lock)
            channel = Channel(expert, lock, workspace.cancelled, deadline)
            _wait(home, call, channel)
        # A background service that the expert started may have inherited the lock, and must not keep it.
        unlocking = stack.enter_context(ExitStack())
        unlocking.callback(fcntl.flock, lock, fcntl.LOCK_UN)
        try:
            yield channel
        except Survived:
            unlocking.pop_all()
            raise


def _lock_path(home: Home) -> str:
    return os.path.join(calls.folder(home), "expert.lock")


def _wait(home: Home, call: str, channel: Channel) -> None:
    """Waits for living callers without limit, since each has its own, but not for what a dead one left."""
    expert, patience = channel.expert, 3 * channel.expert.settings.consult_grace_ms / 1000 + _LEFTOVER_SECONDS
    holder_seen = time.monotonic()
    while True:
        living = calls.living_calls(home)
        if living[:1] in ([call], []) and locks.take(channel.lock):
            os.pwrite(channel.lock, call.encode(), 0)
            return
        if os.pread(channel.lock, 2 * _ID_BYTES, 0).decode(errors="replace") in living:
            holder_seen = time.monotonic()
        if time.monotonic() - holder_seen > patience:
            next_action = f"Nothing was sent. Wait, or end the process that has {_lock_path(home)} open."
            raise expert.error("BUSY", f"a process of an earlier call to {expert.name} is still running", next_action)
        if channel.deadline is not None and time.monotonic() > channel.deadline:
            raise expert.error("TIMEOUT", f"{expert.name} is busy with another call", "Try again later.")
        if channel.cancelled.wait(_POLL_SECONDS):
            raise expert.error("CANCELLED", "the call was cancelled while it waited", "Nothing was sent.")
