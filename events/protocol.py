"""The daemon's half of the protocol, without I/O: JSON-RPC 2.0, one message a line."""

import os
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from forge.config.errors import ForgeError
from forge.events import types
from forge.events.jsonline import mend
from forge.events.model import DECISIONS, ERASED, TOMBSTONE, Batch, Data, Event, Millis, Name
from forge.events.scrub.values import safe_name

RequestId = int | str | None | msgspec.UnsetType
Shape = TypeVar("Shape")

MAX_EVENTS = 100_000
_RPC_CODES = {
    "parse_error": -32700,
    "invalid_request": -32600,
    "request_too_large": -32600,
    "unknown_method": -32601,
    "invalid_params": -32602,
    "invalid_event": -32602,
    "internal_error": -32603,
}


class Request(msgspec.Struct):
    jsonrpc: Literal["2.0"]
    method: str
    id: RequestId = msgspec.UNSET
    params: msgspec.Raw = msgspec.Raw(b"{}")


class _Id(msgspec.Struct):
    id: RequestId = None


class Params(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    """Base of every method's parameters."""


class Incoming(Params, gc=False):
    type: Name
    data: Data = {}
    id: Name | None = None
    time: Millis | None = None
    supersedes: Name | None = None


class AppendParams(Params):
    session: Name
    events: Annotated[list[Incoming], msgspec.Meta(max_length=MAX_EVENTS)]


def decode_request(line: bytes) -> Request:
    return _decode(line, Request, "invalid_request")


def decode_params(request: Request, shape: type[Shape]) -> Shape:
    return _decode(request.params, shape, "invalid_params")


def id_of_refused(line: bytes) -> RequestId:
    try:
        return _decode(line, _Id, "").id
    except ForgeError:
        return None


def _decode(content: bytes | msgspec.Raw, shape: type[Shape], code: str) -> Shape:
    try:
        try:
            return msgspec.json.decode(content, type=shape)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            return msgspec.json.decode(mend(bytes(content)), type=shape)
    except msgspec.ValidationError as error:
        raise ForgeError(code, str(error).replace("`$.", "`"), "Correct the request.") from None
    except (ValueError, msgspec.DecodeError) as error:
        cause = "the line is not UTF-8" if isinstance(error, UnicodeError) else str(error)
        raise ForgeError("parse_error", cause, "Send one JSON object a line.") from None
    except RecursionError:
        raise ForgeError("parse_error", "the JSON is nested too deeply", "Flatten the data.") from None


def batch_of(params: AppendParams, now: int) -> Batch:
    if safe_name(params.session) != params.session:
        raise ForgeError("invalid_params", "`session` holds a control character or a secret", "Choose another id.")
    prefix = os.urandom(8).hex()
    events = []
    for index, given in enumerate(params.events):
        try:
            if given.type in (TOMBSTONE, ERASED):
                raise msgspec.ValidationError("only `forget` writes this type")
            if (given.type in types.DECISION_TYPES) != (params.session == DECISIONS):
                raise msgspec.ValidationError(f"the session {DECISIONS} takes decisions, and only it does")
            types.validate(given.type, given.data)
        except msgspec.ValidationError as error:
            message = f"events[{index}] ({given.type}): {str(error).replace('`$.', '`')}"
            raise ForgeError("invalid_event", message, "Correct the event. Nothing was stored.") from None
        time = now if given.time is None else given.time
        events.append(Event(given.id or f"{prefix}-{index}", given.type, time, given.data, given.supersedes))
    return Batch(params.session, events)


def reply(request_id: RequestId, result: Any) -> bytes:
    return _line({"jsonrpc": "2.0", "id": request_id, "result": result}) if request_id is not msgspec.UNSET else b""


def refusal(request_id: RequestId, error: ForgeError) -> bytes:
    data = {"code": error.code, "nextAction": error.next_action}
    message = error.message.encode(errors="replace").decode()
    body = {"code": _RPC_CODES.get(error.code, -32000), "message": message, "data": data}
    return _line({"jsonrpc": "2.0", "id": request_id, "error": body}) if request_id is not msgspec.UNSET else b""


def notification(method: str, params: Any) -> bytes:
    return _line({"jsonrpc": "2.0", "method": method, "params": params})


def _line(message: Data) -> bytes:
    return msgspec.json.encode(message) + b"\n"
