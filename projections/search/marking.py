"""Where a query matches in a text."""

import re
import sqlite3
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import NamedTuple

from forge.projections.search.text import GAP, TOKENIZER, spaced, unnumbered
from forge.projections.search.widening import Wanted

_SNIPPET_CHARS, _MOST_WORDS, _MOST_PLACES = 200, 10, 200
_Span = tuple[int, int]
_FOLDED = bytes(byte if chr(byte).isalnum() else 32 for byte in range(256)).lower()
_OTHER_LETTER = re.compile(r"[^\W\0-\x7f]")
_MARKED = re.compile("\x02([^\x03]*)\x03")
_SPACE_FOR_MARKS = bytes.maketrans(b"\0\x02\x03", b"   ")


class Marked(NamedTuple):
    snippet: str
    words: list[str]  # as the text has them; the snippet's come first


def marked(texts: dict[int, str], wanted: Wanted) -> dict[int, Marked]:
    """For those that match. A phrase may run over a line's end only once the lines' numbers are gone."""
    marks = dict(_as_typed(texts, wanted)) if wanted.match == "exact" else {}
    for prepare in (str, unnumbered):
        if rest := {key: prepare(text) for key, text in texts.items() if key not in marks}:
            marks.update(_by_sqlite(rest, wanted))
    return marks


def _as_typed(texts: dict[int, str], wanted: Wanted) -> Iterator[tuple[int, Marked]]:
    """The usual case, of words in ASCII, is much quicker without SQLite."""
    # With the look behind after the first word, `re` can skip to that word.
    spelt = ([term.lower() for term in choice[0].terms] for choice in wanted.choices)
    patterns = [re.compile(" +".join([rf"{first}(?<!\w{first})", *rest]).encode() + rb"\b") for first, *rest in spelt]
    for key, text in texts.items():
        folded = text.encode("ascii", "replace").translate(_FOLDED)
        found = [[each.span() for each in islice(pattern.finditer(folded), _MOST_PLACES)] for pattern in patterns]
        spans = sorted(span for some in found for span in some)
        if all(found) and not any(_OTHER_LETTER.search(text, start - 1, end + 1) for start, end in spans):
            yield key, _around_best(text, spans)


def _by_sqlite(texts: dict[int, str], wanted: Wanted) -> Iterator[tuple[int, Marked]]:
    """This agrees with the index on every accent and script."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE VIRTUAL TABLE texts USING fts5 (text, tokenize = '{TOKENIZER}')")
        rows = ((key, spaced(text.replace(GAP, " ")).translate(_SPACE_FOR_MARKS)) for key, text in texts.items())
        db.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", rows)
        sql = "SELECT rowid, highlight(texts, 0, char(2), char(3)) FROM texts WHERE texts MATCH ?"
        for key, highlighted in db.execute(sql, (wanted.fts,)):
            text = highlighted.replace(GAP, "")
            found = enumerate(_MARKED.finditer(text))
            spans = [(each.start() - 2 * before, each.end() - 2 * before - 2) for before, each in found]
            yield key, _around_best(text.replace("\x02", "").replace("\x03", ""), spans)


def _around_best(text: str, spans: list[_Span]) -> Marked:
    """The best place is the one that has the most of the different words near it."""
    places: dict[tuple[int, str], tuple[int, str]] = {}
    for start, end in spans:
        if len(places) < _MOST_PLACES:
            places.setdefault((start // _SNIPPET_CHARS, text[start:end]), (start, text[start:end]))

    starts, found = [at for at, _ in places.values()], [word for _, word in places.values()]

    def near(start: int) -> list[str]:
        return found[bisect_left(starts, start) : bisect_left(starts, start + _SNIPPET_CHARS * 2 // 3)]

    best = max(starts, key=lambda at: len("".join({*map(str.lower, near(at))})), default=0)
    start = max(best - _SNIPPET_CHARS // 3, 0)
    end = start + _SNIPPET_CHARS
    words = dict.fromkeys([*near(best), *found])
    snippet = (
        "…" * (start > 0) + " ".join(text[start:end].translate(_SPACE_FOR_MARKS).split()) + "…" * (end < len(text))
    )
    return Marked(snippet, [word[:_SNIPPET_CHARS] for word in words][:_MOST_WORDS])
