"""The stored form of a run of events. Compressing them together is smaller and faster than one by one."""

from collections.abc import Sequence
from functools import cache

import msgspec

from forge.events import zstd
from forge.events.log.database import damaged
from forge.events.model import Event

_DECODER = msgspec.msgpack.Decoder(list[Event])


def pack(events: list[Event]) -> bytes:
    return _compressor().compress(msgspec.msgpack.encode(events), zstd.ZstdCompressor.FLUSH_FRAME)


@cache
def _compressor() -> zstd.ZstdCompressor:
    """Making one costs more than a small block does. It has a lock of its own, so threads can share it."""
    options: dict[int, int] = {
        zstd.CompressionParameter.compression_level: 1,
        zstd.CompressionParameter.checksum_flag: 1,
    }
    return zstd.ZstdCompressor(options=options)


def unpack(body: bytes, only: Sequence[int] | None = None) -> list[Event]:
    """With `only`, the events at those offsets; passing over the others costs much less than building them."""
    try:
        content = zstd.decompress(body)
        if only is None:
            return _DECODER.decode(content)
        unbuilt = msgspec.msgpack.decode(content, type=list[msgspec.Raw])
        return [msgspec.msgpack.decode(unbuilt[offset], type=Event) for offset in only]
    except (zstd.ZstdError, msgspec.DecodeError, UnicodeDecodeError) as error:
        raise damaged(f"a block of events cannot be read ({error})") from None
