"""The client's half of the protocol, without I/O."""

from __future__ import annotations

import json
import os

from forge.config.errors import ForgeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from forge.events.client.shapes import Json, NewEvent

MAX_REQUEST_BYTES = 32 * 1024 * 1024


def too_large(limit: str = f"{MAX_REQUEST_BYTES >> 20} MiB") -> ForgeError:
    message = f"the request is larger than {limit}"
    return ForgeError("request_too_large", message, "Send fewer or smaller events at a time.")


def connection_lost() -> ForgeError:
    return ForgeError("connection_lost", "the daemon closed the connection", "Try again; see `forge-cli status`.")


def unavailable(reason: object) -> ForgeError:
    message = f"cannot reach the daemon: {reason}"
    return ForgeError("daemon_unavailable", message, "Run `forge-cli daemon run` to see why.")


def request(method: str, params: Json) -> bytes:
    given = {name: value for name, value in params.items() if value is not None}
    line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": given}, separators=(",", ":")).encode()
    if len(line) > MAX_REQUEST_BYTES:
        raise too_large()
    return line + b"\n"


def identified(events: Iterable[NewEvent]) -> list[Json]:
    """Give each event an id, so that sending it again after a lost reply stores it once."""
    prefix = os.urandom(8).hex()
    return [
        {**event, "id": f"{prefix}-{index}"} if event.get("id") is None else {**event}
        for index, event in enumerate(events)
    ]


def message(line: bytes) -> tuple[bool, Any]:
    """Whether a line is the reply, and its result or else the notification's parameters."""
    if not line.endswith(b"\n"):
        raise ConnectionResetError
    received = json.loads(line)
    if error := received.get("error"):
        raise ForgeError(error["data"]["code"], error["message"], error["data"]["nextAction"])
    return ("result" in received), received.get("result", received.get("params"))
