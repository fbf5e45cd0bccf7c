"""JSON Lines as real programs write them."""

import codecs
import json
import re
from contextlib import suppress

_ESCAPES = re.compile(rb"\\(?:\\|u[dD][89abAB]..\\u[dD][c-fC-F]..|(u[dD][89a-fA-F]..))")
_PADDING = " \t\r\n\0\ufeff"  # A crash can leave zeros.
_NEXT_RECORD = re.compile(f"[{_PADDING}]*(?={{)")
_FIRST_KEY = re.compile(r'{"[^"]+":')
MAX_VALUES = 2_000_000
# Each comma or opening bracket outside a string announces a value.
_TOO_MANY_VALUES = re.compile(rb'(?:(?:[^",\[{]++|"(?:[^"\\]++|\\.)*+")*+[,\[{]){%d}+' % MAX_VALUES)


def has_too_many_values(line: bytes) -> bool:
    """Three bytes of JSON can take a hundred in memory, so a limit on bytes alone is not enough."""
    return len(line) > MAX_VALUES and bool(_TOO_MANY_VALUES.match(line))


def mend(line: bytes) -> bytes:
    """Drop a BOM, and turn lone surrogate escapes (from text cut inside an emoji) into U+FFFD."""
    return _ESCAPES.sub(lambda found: rb"\ufffd" if found[1] else found[0], line.removeprefix(codecs.BOM_UTF8))


def unglued(line: bytes) -> list[bytes]:
    """The records of a line that lacks the newlines between them. One that was cut short stays as it is."""
    text, decode = line.decode(errors="replace"), json.JSONDecoder().raw_decode
    found, start = [], 0
    with suppress(ValueError, RecursionError):
        while opening := _NEXT_RECORD.match(text, start):
            start = opening.end()
            end = decode(text, start)[1]
            found.append(text[start:end])
            start = end
    if rest := text[start:].strip(_PADDING if found else None):
        # A writer that died in a record is followed by one that starts a record with the same key.
        cut = rest.rfind(key[0]) if (key := _FIRST_KEY.match(rest)) else 0
        with suppress(ValueError, RecursionError):
            if cut > 0 and rest[cut - 1] != "[" and decode(rest, cut)[1] == len(rest):
                found, rest = [*found, rest[:cut]], rest[cut:]
        found.append(rest)
    return [record.encode() for record in found]


class LineSplitter:
    """Splits a byte stream into lines. A line over the limit comes out at once as None, and its rest is dropped."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._parts: list[bytes] = []
        self._dropping = False
        self.pending = 0

    def feed(self, received: bytes) -> list[bytes | None]:
        lines: list[bytes | None] = []
        start = 0
        while start < len(received):
            end = received.find(b"\n", start)
            part = received[start:end] if end >= 0 else received[start:]
            self.pending += len(part)
            if not self._dropping:
                self._parts.append(part)
                if self.pending > self._limit:
                    self._dropping, self._parts = True, []
                    lines.append(None)
            if end < 0:
                break
            if not self._dropping:
                lines.append(b"".join(self._parts))
            self._parts, self._dropping, self.pending, start = [], False, 0, end + 1
        return lines

    def rest(self) -> bytes:
        """The unfinished last line."""
        return b"".join(self._parts)
