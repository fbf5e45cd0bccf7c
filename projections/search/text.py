"""What of an event is searched, and how text becomes terms. Indexing and querying must agree on both."""

import re
import unicodedata
from itertools import islice
from typing import NamedTuple

from forge.events.hosts.calls import texts
from forge.events.model import Event
from forge.projections.text import without_colour

TOKENIZER = "unicode61 remove_diacritics 2"
GAP = "\x1f"  # It parts terms as a space does, and can be taken out again.
# These scripts have no spaces. With each character a term, a word of any length is a phrase.
# Emoji are set apart too, since SQLite takes the newer ones for letters.
_UNSPACED = re.compile("([\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U0001f000-\U0003ffff])")
_UNSPACED_FIRST_BYTES = (*range(0xE3, 0xEE), 0xEF, 0xF0)  # in UTF-8; looking for these is ten times as fast
_LINE_NUMBER = re.compile(r"\n *(\d{1,7})[→\t|:]")
_QUERY_PART = re.compile(r'"([^"]*)"|(\S+)')
_TERM = re.compile(r"(?:[^\W_]|[\u0300-\u036f])+")
_ACCENTS = re.compile(r"(?<=[A-Za-z])[\u0300-\u036f]+")
_SPACE_FOR_PUNCTUATION = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
_WORD = re.compile(r"\b[^\W\d]{2,60}+(?:\d{1,3}[^\W\d]*+)?\b")  # Numbers and hashes have no other forms.


class Phrase(NamedTuple):
    terms: tuple[str, ...]
    is_start: bool = False  # Its last term may go on.
    is_quoted: bool = False

    @property
    def fts(self) -> str:
        return f'"{" ".join(self.terms)}"{"*" * self.is_start}'


def searchable(event: Event) -> tuple[str, str] | None:
    """The kind and the text. Whether a result is an error depends on its call as well."""
    data = event.data
    match event.type:
        case "user/message":
            return "prompt", data["text"]
        case "assistant/message":
            return "reply", data["text"]
        case "tool/call":
            return "command", "\n".join(texts(data))
        case "tool/result":
            return "result", without_colour(data["output"])
        case "session/title":
            return "title", data["title"]
        case "compaction/summary":
            return "summary", data["text"]
        case "compaction/end" if data.get("summary") and not data.get("error"):
            return "summary", data["summary"]
    return None


def spaced(text: str) -> bytes:
    """As UTF-8, which is how SQLite takes it, and half the size of a string with one wide character."""
    encoded = text.encode()
    if text.isascii() or not any(map(encoded.__contains__, _UNSPACED_FIRST_BYTES)):
        return encoded
    return _UNSPACED.sub(rf"{GAP}\1{GAP}", text).encode()


def unaccented(text: str) -> str:
    """Like SQLite, this leaves the marks of other scripts than Latin."""
    return (
        text if text.isascii() else unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", text)))
    )


def unnumbered(text: str) -> str:
    """Without the numbers that a read puts before a file's lines, which break phrases and differ after each edit."""
    lines = f"\n{text}"
    first = [int(found[1]) for found in islice(_LINE_NUMBER.finditer(lines), 3)]
    return _LINE_NUMBER.sub("\n", lines) if first and first == [*range(first[0], first[0] + 3)] else text


def words_in(spaced_texts: list[bytes]) -> bytes:
    """One to a line and in their own case, which shows where the parts of an identifier start."""
    tokens: set[bytes] = set()
    for text in spaced_texts:
        tokens.update(text.translate(_SPACE_FOR_PUNCTUATION).split())
    plain = set(filter(bytes.isalpha, tokens))  # Most are words as they stand.
    others = {unaccented(word).encode() for word in set(_WORD.findall(b" ".join(tokens - plain).decode()))}
    return b"\n".join(others.union([word for word in plain if 2 <= len(word) <= 60]))


def phrases(query: str) -> list[Phrase]:
    """Each word, or each run of words in quotes. Nothing in a query is an operator."""
    parts = (
        (_TERM.findall(spaced(quoted + word).decode()), bool(quoted)) for quoted, word in _QUERY_PART.findall(query)
    )
    return [Phrase(tuple(terms), is_quoted=is_quoted) for terms, is_quoted in parts if terms]


def fts_query(wanted: list[Phrase]) -> str:
    return " ".join(phrase.fts for phrase in wanted)
