"""Runs another program within bounds of time and output, and leaves none of its process group behind."""

import os
import re
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, BinaryIO, Literal, NamedTuple

from forge.config.hosts import HOSTS
from forge.config.paths import BY_AGENT, FOLDER_VARIABLES, is_agents_shell

# Why a program did not simply run to its end. `survived` means that part of its group could not be stopped.
Fault = Literal["not_found", "not_started", "timeout", "overflow", "cancelled", "signal", "survived"]
_POLL_SECONDS = 0.02
# The signals that end a caller, with the handlers that it has unless it chose its own.
_ENDING: dict[int, Any] = {
    signal.SIGTERM: signal.SIG_DFL,
    signal.SIGHUP: signal.SIG_DFL,
    signal.SIGINT: signal.default_int_handler,
}
_PREFIXES = tuple(f"{host.variable_prefix}_" for host in HOSTS.values())
# What hosts set to name a session, its folders, or a way into it. Their settings and keys are not among these.
_OF_A_SESSION = re.compile(
    rf"({'|'.join(_PREFIXES)})(\w+_)?"
    r"(SESSION|THREAD|(TURN|CALL|AGENT)_ID|MESSAGING|CHILD|PID|SSE_PORT|ENV_FILE|CWD|(PROJECT|PLANS)_DIR)(_\w+)?"
)
# Reads a process group's id, waits until its input ends, and then stops that group. $1 is the grace in seconds.
_GUARD = 'read -r group && ! read -r _ && kill -s TERM -- "-$group" && { sleep "$1"; kill -s KILL -- "-$group"; }'


class Bounds(NamedTuple):
    seconds: float | None
    stdout_bytes: int = 4 * 1024 * 1024
    stderr_bytes: int = 4 * 1024 * 1024
    grace_seconds: float = 2  # from TERM to KILL, and for children that outlive the program


class Ran(NamedTuple):
    status: int | None  # None after a fault
    stdout: bytes = b""
    stderr: bytes = b""
    fault: Fault | None = None
    reason: str = ""  # the fault in words
    strays: bool = False  # it exited, but left children that had to be stopped

    @property
    def output(self) -> str:
        return (self.stdout + self.stderr).decode(errors="replace")


def run(
    command: Sequence[str],
    bounds: Bounds,
    stdin: bytes = b"",
    *,
    cwd: str | None = None,
    env: Mapping[str, str] | None = None,
    cancelled: threading.Event | None = None,
    pass_fds: Sequence[int] = (),
) -> Ran:
    """`pass_fds` stay open until the program's group is gone, so a lock among them outlasts a killed caller."""
    cancelled = cancelled or threading.Event()
    if cancelled.is_set():
        return Ran(None, fault="cancelled", reason="it was cancelled")
    if not command:
        return Ran(None, fault="not_started", reason="it could not be started (the command is empty)")
    pipe, env = subprocess.PIPE, without_session(os.environ if env is None else env)
    with _signals_held() as signals, ExitStack() as stack:
        try:
            guard = stack.enter_context(_guard(bounds.grace_seconds, pass_fds))
            process = subprocess.Popen(
                command, 0, None, pipe, pipe, pipe, cwd=cwd, env=env, start_new_session=True, pass_fds=pass_fds
            )
        except (OSError, ValueError) as error:
            return _not_started(error, cwd)
        try:
            guard.write(b"%d\n" % process.pid)
            ran = _watch(process, bounds, stdin, lambda: bool(signals) or cancelled.is_set())
        finally:
            stopped = _stop_group(process, bounds.grace_seconds)
            guard.write(b"stopped\n")
            for stream in filter(None, (process.stdin, process.stdout, process.stderr)):
                stream.close()
    return ran if stopped else Ran(None, ran.stdout, ran.stderr, "survived", "its processes could not be stopped")


def without_session(env: Mapping[str, str]) -> dict[str, str]:
    """The program may not learn the agent's session, and still may not do what forge leaves to a person."""
    # A short id could be part of any value.
    ids = [each for host in HOSTS.values() if len(each := env.get(host.session_variable or "", "")) >= 16]
    holding = {name for name, value in env.items() if name.startswith(_PREFIXES) and any(each in value for each in ids)}
    named = set(filter(_OF_A_SESSION.fullmatch, env)).difference(FOLDER_VARIABLES)
    kept = {name: value for name, value in env.items() if name not in holding | named}
    return kept | {BY_AGENT: "1"} if is_agents_shell() else kept


def absolute_path() -> str:
    """PATH without its relative and empty entries, which would find a program in whichever repository is at hand."""
    return os.pathsep.join(filter(os.path.isabs, os.get_exec_path())) or os.defpath


def _not_started(error: OSError | ValueError, cwd: str | None) -> Ran:
    cause = error.strerror if isinstance(error, OSError) else error
    if cwd and isinstance(error, OSError) and error.filename == cwd:
        return Ran(None, fault="not_started", reason=f"it could not be started in {cwd} ({cause})")
    fault: Fault = "not_found" if isinstance(error, FileNotFoundError) else "not_started"
    return Ran(None, fault=fault, reason=f"it could not be started ({cause})")


@contextmanager
def _guard(grace_seconds: float, pass_fds: Sequence[int]) -> Iterator[BinaryIO]:
    """A caller that gets SIGKILL can stop nothing, so a small process waits to do that. A second line releases it."""
    # We keep the reading end too, so that writing cannot fail if someone has killed the guard.
    reading, writing = os.pipe()
    with open(reading, "rb", 0) as theirs, open(writing, "wb", 0) as ours:
        command, quiet = ["/bin/sh", "-c", _GUARD, "forge-guard", f"{grace_seconds:f}"], subprocess.DEVNULL
        guard = subprocess.Popen(
            command, 0, None, theirs, quiet, quiet, cwd="/", env={}, start_new_session=True, pass_fds=pass_fds
        )
        try:
            yield ours
        finally:
            ours.close()
            guard.wait()


def _watch(process: "subprocess.Popen[bytes]", bounds: Bounds, stdin: bytes, cancelled: Callable[[], bool]) -> Ran:
    assert process.stdin and process.stdout and process.stderr
    out, err, unsent = bytearray(), bytearray(), memoryview(stdin)
    started, exited = time.monotonic(), None

    def failed(fault: Fault, reason: str) -> Ran:
        return Ran(None, bytes(out[: bounds.stdout_bytes]), bytes(err[: bounds.stderr_bytes]), fault, reason)

    with selectors.DefaultSelector() as selector:
        os.set_blocking(process.stdin.fileno(), False)
        selector.register(process.stdin, selectors.EVENT_WRITE)
        selector.register(process.stdout, selectors.EVENT_READ, out)
        selector.register(process.stderr, selectors.EVENT_READ, err)
        while True:
            # Once the pipes are closed, the exit is usually an instant away.
            ready = selector.select(_POLL_SECONDS if selector.get_map() else 0.001)
            for key, _ in ready:
                if key.data is None:
                    if not (unsent := _send(key.fd, unsent)):
                        selector.unregister(key.fd)
                        process.stdin.close()
                elif chunk := os.read(key.fd, 1 << 16):
                    key.data.extend(chunk)
                else:
                    selector.unregister(key.fd)
            now = time.monotonic()
            if len(out) > bounds.stdout_bytes or len(err) > bounds.stderr_bytes:
                most = bounds.stdout_bytes if len(out) > bounds.stdout_bytes else bounds.stderr_bytes
                return failed("overflow", f"it wrote more than {most:,} bytes")
            if cancelled():
                return failed("cancelled", "it was cancelled")
            if process.poll() is None:
                if bounds.seconds is not None and now - started > bounds.seconds:
                    return failed("timeout", f"it did not end within {bounds.seconds:g} s")
                continue
            if process.returncode < 0:
                return failed("signal", f"it was ended by signal {-process.returncode}")
            exited, alive = exited or now, _group_is_alive(process)
            if now - exited > bounds.grace_seconds or not (alive or (selector.get_map() and selector.select(0))):
                return Ran(process.returncode, bytes(out), bytes(err), strays=alive)


def _send(pipe: int, unsent: memoryview) -> memoryview:
    try:
        return unsent[os.write(pipe, unsent[: 1 << 16]) :]
    except BlockingIOError:
        return unsent
    except BrokenPipeError:
        return unsent[:0]


def _group_is_alive(process: "subprocess.Popen[bytes]") -> bool:
    if process.poll() is None:
        return True
    try:
        os.killpg(process.pid, 0)
    except (ProcessLookupError, PermissionError):  # macOS gives the second for a group of zombies.
        return False
    # In a container without an init, nobody collects dead orphans, and they still count as the group's.
    return not os.path.isdir("/proc/self") or any(_runs_in(process.pid, pid) for pid in os.listdir("/proc"))


def _runs_in(group: int, pid: str) -> bool:
    with suppress(OSError, ValueError):
        if os.getpgid(int(pid)) == group:
            with open(f"/proc/{pid}/stat", "rb") as stat:
                return stat.read().rpartition(b")")[2].split()[0] != b"Z"
    return False


def _stop_group(process: "subprocess.Popen[bytes]", grace_seconds: float) -> bool:
    for number, seconds in ((signal.SIGTERM, grace_seconds), (signal.SIGKILL, max(2 * grace_seconds, 1))):
        if not _group_is_alive(process):
            return True
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, number)
        deadline = time.monotonic() + seconds
        while _group_is_alive(process) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS / 4)
    return not _group_is_alive(process)


@contextmanager
def _signals_held() -> Iterator[list[int]]:
    """Gives the signals that are to end the caller, and ends it afterwards.

    The program has a session of its own, so an exception while it is being started or stopped would leave it running.
    """
    received: list[int] = []
    ending = _ENDING if threading.current_thread() is threading.main_thread() else {}
    taken = {number: default for number, default in ending.items() if signal.getsignal(number) == default}
    for each in taken:
        signal.signal(each, lambda number, _: received.append(number))
    try:
        yield received
    finally:
        for each, default in taken.items():
            signal.signal(each, default)
        if received:
            raise KeyboardInterrupt if received[0] == signal.SIGINT else SystemExit(128 + received[0])
