"""One call at a time across processes, in the order of arrival.

A caller keeps a ticket locked for as long as it lives, which orders the queue and tells a running call from one that
was cut off. The expert's processes inherit a second lock, which so outlasts a caller that is killed.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from forge.actions.consult.expert import Expert, Line, Survived
from forge.actions.files import file_errors
from forge.actions.workspace import Workspace
from forge.config.paths import Home

_POLL_SECONDS = 0.01
_LEFTOVER_SECONDS = 5  # beyond the grace, in which the runner's guard stops the processes of a killed caller


def new_id() -> str:
    return os.urandom(6).hex()


@contextmanager
def turn(workspace: Workspace, expert: Expert, call: str, deadline: float | None = None) -> Iterator[Line]:
    home = workspace.client.home
    with file_errors():
        home.create()
        _queue(home).mkdir(mode=0o700, exist_ok=True)
        lock = os.open(_queue(home) / "expert.lock", os.O_RDWR | os.O_CREAT, 0o600)
    release = True
    try:
        with _ticket(home, call) as ticket:
            line = Line(expert, lock, workspace.cancelled, deadline)
            _wait(home, ticket, line)
            yield line
    except Survived:
        release = False
        raise
    finally:
        # A background service that the expert started may have inherited the lock, and must not keep it.
        if release:
            fcntl.flock(lock, fcntl.LOCK_UN)
        os.close(lock)


def living_calls(home: Home) -> set[str]:
    return {ticket.stem.partition("-")[2] for ticket in _queue(home).glob("*.ticket") if _is_held(ticket)}


def _queue(home: Home) -> Path:
    return Path(home.root, "consult")


@contextmanager
def _ticket(home: Home, call: str) -> Iterator[Path]:
    ticket = _queue(home) / f"{time.time_ns():020}-{call}.ticket"
    draft = ticket.with_suffix(".new")
    with file_errors():
        descriptor = os.open(draft, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        # It is locked before it has its name, or another caller could take it for a dead one's.
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        draft.rename(ticket)
        yield ticket
    finally:
        ticket.unlink(missing_ok=True)
        os.close(descriptor)


def _wait(home: Home, ticket: Path, line: Line) -> None:
    expert, patience = line.expert, 3 * line.expert.settings.consult_grace_ms / 1000 + _LEFTOVER_SECONDS
    last_seen = time.monotonic()  # when another living caller was last ahead
    while True:
        if _someone_is_ahead(ticket):
            last_seen = time.monotonic()
        elif _locked(line.lock, fcntl.LOCK_EX):
            os.pwrite(line.lock, ticket.stem.partition("-")[2].encode().ljust(64), 0)
            return
        elif os.pread(line.lock, 64, 0).decode().strip() in living_calls(home):
            last_seen = time.monotonic()
        if time.monotonic() - last_seen > patience:
            next_action = f"Nothing was sent. Wait, or end the process that has {ticket.with_name('expert.lock')} open."
            raise expert.error("BUSY", f"a process of an earlier call to {expert.name} is still running", next_action)
        if line.deadline is not None and time.monotonic() > line.deadline:
            raise expert.error("TIMEOUT", f"{expert.name} is busy with another call", "Try again later.")
        if line.cancelled.wait(_POLL_SECONDS):
            raise expert.error("CANCELLED", "the call was cancelled while it waited", "Nothing was sent.")


def _someone_is_ahead(ticket: Path) -> bool:
    for other in ticket.parent.glob("*.ticket"):
        if other.name < ticket.name:
            if _is_held(other):
                return True
            other.unlink(missing_ok=True)
    return False


def _is_held(ticket: Path) -> bool:
    try:
        with ticket.open("rb") as file:
            return not _locked(file.fileno(), fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


def _locked(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
