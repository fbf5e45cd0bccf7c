"""What of an event is searched, and how text becomes terms. Indexing and querying must agree on both."""

import re

from forge.events.hosts.calls import texts
from forge.events.model import Event
from forge.events.types import failed
from forge.projections.text import without_colour

KINDS = ("prompt", "reply", "command", "result", "error")
# These scripts have no spaces. With each character a term, a word of any length is a phrase.
# Emoji are set apart too, since SQLite takes the newer ones for letters.
_UNSPACED = re.compile("([\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U0001f000-\U0003ffff])")
_UNSPACED_FIRST_BYTES = (*range(0xE3, 0xEE), 0xEF, 0xF0)  # in UTF-8; looking for these is ten times as fast
_QUERY_PART = re.compile(r'"([^"]*)"|(\S+)')
_TERM = re.compile(r"(?:[^\W_]|[\u0300-\u036f])+")


def searchable(event: Event) -> tuple[str, str] | None:
    """The kind and the text."""
    data = event.data
    match event.type:
        case "user/message":
            return "prompt", data["text"]
        case "assistant/message":
            return "reply", data["text"]
        case "tool/call":
            return "command", "\n".join(texts(data))
        case "tool/result":
            return "error" if failed(data) else "result", without_colour(data["output"])
    return None


def spaced(text: str) -> bytes:
    """As UTF-8, which is how SQLite takes it, and half the size of a string with one wide character."""
    encoded = text.encode()
    if text.isascii() or not any(map(encoded.__contains__, _UNSPACED_FIRST_BYTES)):
        return encoded
    return _UNSPACED.sub(r" \1 ", text).encode()


def phrases(query: str) -> list[list[str]]:
    """Each word, or each run of words in quotes, as its terms. Nothing in a query is an operator."""
    return [terms for parts in _QUERY_PART.findall(query) if (terms := _TERM.findall(spaced("".join(parts)).decode()))]


def fts_query(wanted: list[list[str]]) -> str:
    return " ".join(f'"{" ".join(terms)}"' for terms in wanted)


def snippet(text: str, wanted: list[list[str]], size: int = 200) -> str:
    """The text around the place where the longest phrase stands."""
    patterns = sorted((r"[\W_]*".join(map(re.escape, terms)) for terms in wanted), key=len, reverse=True)
    places = (
        re.search(form.format(each), text, re.I) for form in (r"(?<![a-z0-9]){}(?![a-z0-9])", "{}") for each in patterns
    )
    start = max(next((found.start() for found in places if found), 0) - size // 3, 0)
    return "…" * (start > 0) + " ".join(text[start : start + size].split()) + "…" * (start + size < len(text))
