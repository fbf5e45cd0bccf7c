"""The hook: `python -I -S hook.py HOST FORGE_FOLDER [chosen]`, with the host's payload on stdin.

It exits 0 within a second, whatever state the daemon is in. Its time is nearly all the interpreter's start, so it
relays bytes and uses only the modules that are written in C.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import posix
import sys
import time

DEADLINE_SECONDS = 0.8


def main(host: str, folder: str, chosen: bool, by_setup: bool = False) -> None:
    _signal.signal(_signal.SIGALRM, lambda *_: posix._exit(0))
    _signal.setitimer(_signal.ITIMER_REAL, DEADLINE_SECONDS)
    try:
        relay(host, folder, chosen, by_setup)
    finally:
        posix._exit(0)


def relay(host: str, folder: str, chosen: bool, by_setup: bool) -> None:
    payload = sys.stdin.buffer.read().removeprefix(b"\xef\xbb\xbf").replace(b"\n", b" ")
    daemon = connect(folder)
    if daemon is None:
        # An agent keeps its hooks until it ends, also after `setup --remove`.
        if by_setup and posix.access(f"{folder}/removed", posix.F_OK):
            return
        start_daemon(folder, chosen)
        # The transcript will be caught up. Only at a start or a compaction is there something worth waiting for.
        if not any(b'"%s"' % word in payload for word in (b"PreCompact", b"compact", b"startup", b"clear", b"new")):
            return
        while (daemon := connect(folder)) is None:
            time.sleep(0.02)
    if excluded := posix.environ.get(b"FORGE_EXCLUDE"):  # The daemon may have been started without it.
        quoted = b"".join(b"\\u%04x" % byte if byte < 32 or byte in b'"\\' else b"%c" % byte for byte in excluded)
        daemon.sendall(b'{"jsonrpc":"2.0","method":"hello","params":{"variables":{"FORGE_EXCLUDE":"%s"}}}\n' % quoted)
    daemon.sendall(
        b'{"jsonrpc":"2.0","id":1,"method":"hook","params":{"host":"%s","payload":%s}}\n' % (host.encode(), payload)
    )
    reply = b""
    while not reply.endswith(b"\n") and (received := daemon.recv(65536)):
        reply += received
    receipt, _, output = reply.partition(b'"result":{"receipt":')[2].partition(b',"output":')
    if output.endswith(b"}}\n"):
        sys.stdout.buffer.write(output[:-3] + b"\n")
        sys.stdout.buffer.flush()
        if receipt != b"null":
            daemon.sendall(b'{"jsonrpc":"2.0","method":"notices/ack","params":%s}\n' % receipt)


def connect(folder: str) -> "_socket.socket | None":
    daemon = _socket.socket(_socket.AF_UNIX)
    try:
        posix.chdir(folder)  # A relative address fits however long the folder's path is.
        daemon.connect("forge.sock")
    except (FileNotFoundError, ConnectionError):
        return None
    return daemon


def start_daemon(folder: str, chosen: bool) -> None:
    environment = posix.environ | ({b"FORGE_HOME": folder.encode(errors="surrogateescape")} if chosen else {})
    if posix.fork() == 0:
        # It must hold none of the host's pipes, or the host would wait for it.
        posix.setsid()
        nothing = posix.open("/dev/null", posix.O_RDWR)
        for descriptor in range(3):
            posix.dup2(nothing, descriptor)
        posix.closerange(3, 1024)
        posix.execve(sys.executable, [sys.executable, "-P", "-m", "forge.cli", "daemon", "start"], environment)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3:4] == ["chosen"], by_setup=True)
