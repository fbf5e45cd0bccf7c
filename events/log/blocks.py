"""The stored form of a run of events. Compressing them together is smaller and faster than one by one."""

import msgspec

from forge.events import zstd
from forge.events.log.database import damaged
from forge.events.model import Event

_DECODER = msgspec.msgpack.Decoder(list[Event])


def pack(events: list[Event]) -> bytes:
    return zstd.compress(msgspec.msgpack.encode(events), level=1)


def unpack(body: bytes) -> list[Event]:
    try:
        return _DECODER.decode(zstd.decompress(body))
    except (zstd.ZstdError, msgspec.DecodeError, UnicodeDecodeError) as error:
        raise damaged(f"a block of events cannot be read ({error})") from None
