"""The lines of a session file, as far as forge uses them."""

from typing import Any

import msgspec

from forge.events.hosts.base import Spent, Tokens
from forge.events.model import Count, Millis


class Block(msgspec.Struct):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    arguments: Any = None


Content = list[Block] | str | None


class Usage(msgspec.Struct, rename="camel"):
    input: Tokens = None
    output: Tokens = None  # reasoning included
    cache_read: Tokens = None
    cache_write: Tokens = None
    cache_write_1h: Tokens = msgspec.field(name="cacheWrite1h", default=None)

    def spent(self, model: str | None) -> Spent:
        whole = (self.input or 0) + (self.cache_read or 0) + (self.cache_write or 0)
        return Spent(whole, self.output or 0, model, self.cache_read, self.cache_write, self.cache_write_1h or None)


class Message(msgspec.Struct, rename="camel"):
    role: str
    content: Content = None
    timestamp: Millis | None = None
    model: str | None = None
    usage: Usage | None = None
    stop_reason: str | None = None
    tool_call_id: str = ""
    tool_name: str = ""
    is_error: bool | None = None
    command: str = ""
    output: str = ""
    exclude_from_context: bool | None = None


class Entry(msgspec.Struct, rename="camel"):
    type: str
    id: str = ""  # Format 1 has none.
    parent_id: str | None = None
    timestamp: str | None = None
    message: Message | None = None
    content: Content = None
    summary: str | None = None
    name: str | None = None
    model: str | None = None
    usage: Usage | None = None
    version: Count = 1
    cwd: str | None = None
    parent_session: str | None = None


decode = msgspec.json.Decoder(Entry).decode


def text_of(content: Content) -> str:
    if isinstance(content, list):
        return "\n".join(block.text for block in content if block.type == "text" and block.text)
    return content or ""
