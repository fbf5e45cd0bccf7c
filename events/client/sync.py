from __future__ import annotations

import _socket  # `socket` takes a tenth of a query's time to load.
import os

from forge.config.errors import ForgeError
from forge.config.paths import Home
from forge.config.version import VERSION, is_newer
from forge.events.client import wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any, Self

    from forge.events.client.shapes import Appended, Json, LoggedEvent, NewEvent

_GREETING_SECONDS = 10


class Connection:
    """One conversation with a running daemon. Raises OSError when there is none."""

    def __init__(self, home: Home) -> None:
        self.socket = _socket.socket(_socket.AF_UNIX)
        self._unread = bytearray()
        try:
            with_short_path(home.socket, self.socket.connect)
            self.socket.settimeout(_GREETING_SECONDS)
            self.version: str = self.ask(wire.request("hello", {}))["version"]
            self.socket.settimeout(None)
        except BaseException:
            self.close()
            raise

    def ask(self, request: bytes, on_progress: Callable[[Json], None] | None = None) -> Any:
        self.socket.sendall(request)
        while True:
            is_reply, content = self.receive()
            if is_reply:
                return content
            if on_progress:
                on_progress(content)

    def receive(self) -> tuple[bool, Any]:
        unread, searched = self._unread, 0
        while (end := unread.find(b"\n", searched)) < 0 and (more := self.socket.recv(1 << 16)):
            searched = len(unread)
            unread += more
        line = bytes(unread[: end + 1])
        del unread[: end + 1]
        return wire.message(line)

    def close(self) -> None:
        self.socket.close()


def with_short_path(path: str, use: Callable[[str], None]) -> None:
    """Call `bind` or `connect`; for a path over the limit of about 100 bytes, through a passing link to its folder."""
    if len(os.fsencode(path)) < 100:
        use(path)
        return
    import tempfile

    with tempfile.TemporaryDirectory(dir="/tmp") as private:
        os.symlink(os.path.dirname(path), f"{private}/home")
        use(f"{private}/home/{os.path.basename(path)}")


def connect(home: Home, start: bool = True) -> Connection:
    """Connect, starting a daemon if none runs and replacing one that is older than this client."""
    try:
        connection = running(home)
        if connection and not (start and is_newer(VERSION, connection.version)):
            return connection
        if connection:
            connection.close()
        if not start:
            raise ForgeError("not_running", "the daemon is not running", "Run `forge-cli daemon start`.")
        return _start(home)
    except OSError as error:
        raise wire.unavailable("it does not answer" if isinstance(error, TimeoutError) else error) from None


def running(home: Home) -> Connection | None:
    try:
        return Connection(home)
    except (FileNotFoundError, ConnectionError):
        return None


def _start(home: Home) -> Connection:
    from forge.events import locks
    from forge.events.client import lifecycle

    home.create()
    # Of many clients that get here at once, the first starts the daemon and the rest find it running.
    with locks.locked(home.start_lock):
        if connection := running(home):
            if not is_newer(VERSION, connection.version):
                return connection
            stop(home, connection)
        lifecycle.spawn(home)
        return Connection(home)


def stop(home: Home, connection: Connection) -> None:
    """Ask the daemon to drain, and wait until it has gone."""
    from forge.events import locks

    try:
        connection.ask(wire.request("shutdown", {}))
    except ConnectionError:
        pass  # It was stopping already.
    finally:
        connection.close()
    with locks.locked(home.daemon_lock):
        pass


class Client:
    """A blocking client for one thread. It connects on first use and starts the daemon unless `start` is false."""

    def __init__(self, home: str | os.PathLike[str] | None = None, *, start: bool = True) -> None:
        self.home = Home(home)
        self._start = start
        self._connection: Connection | None = None
        self.incomplete: str | None = None  # why, if any answer so far said that it was

    def append(self, session: str, events: Iterable[NewEvent]) -> Appended:
        """Store the events, all or none. When this returns they are on disk."""
        appended: Appended = self.call("append", session=session, events=wire.identified(events))
        return appended

    def call(self, method: str, /, on_progress: Callable[[Json], None] | None = None, **params: Any) -> Any:
        """Call any socket method, such as `signals`. It is sent once more if the daemon went away meanwhile."""
        request = wire.request(method, params)
        for _ in range(2):
            self._connection = self._connection or connect(self.home, self._start)
            try:
                result = self._connection.ask(request, on_progress)
                if isinstance(result, dict) and "incomplete" in result:
                    self.incomplete = result["incomplete"]
                return result
            except ForgeError:
                raise
            except BaseException as error:
                # After an interrupted call, the next reply on this connection would be the wrong one.
                self.close()
                if not isinstance(error, OSError):
                    raise
        raise wire.connection_lost()

    def subscribe(
        self, after: int = 0, session: str | None = None, types: list[str] | None = None
    ) -> Iterator[LoggedEvent]:
        """The events after a position, then each new one as it is stored."""
        connection = connect(self.home, self._start)
        try:
            connection.ask(wire.request("subscribe", {"after": after, "session": session, "types": types}))
            while True:
                yield connection.receive()[1]
        except OSError:
            raise wire.connection_lost() from None
        finally:
            connection.close()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
