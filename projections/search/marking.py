"""Where a query matches in a text. SQLite is asked, so that this agrees with the index on every accent and script."""

import re
import sqlite3
from contextlib import closing
from typing import NamedTuple

from forge.projections.search.text import GAP, TOKENIZER, spaced, unnumbered
from forge.projections.search.widening import Wanted

_SNIPPET_CHARS, _MOST_WORDS, _MOST_PLACES = 200, 10, 200
_MARKED = re.compile("\x02([^\x03]*)\x03")
_SPACE_FOR_MARKS = bytes.maketrans(b"\0\x02\x03", b"   ")


class Marked(NamedTuple):
    snippet: str
    words: list[str]  # as the text has them; the snippet's come first


def marked(texts: dict[int, str], wanted: Wanted) -> dict[int, Marked]:
    """For those that match. A phrase may run over a line's end only once the lines' numbers are gone."""
    marks = _marked(texts, wanted)
    rest = {key: unnumbered(text) for key, text in texts.items() if key not in marks}
    return marks | _marked(rest, wanted) if rest else marks


def _marked(texts: dict[int, str], wanted: Wanted) -> dict[int, Marked]:
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE VIRTUAL TABLE texts USING fts5 (text, tokenize = '{TOKENIZER}')")
        rows = ((key, spaced(text.replace(GAP, " ")).translate(_SPACE_FOR_MARKS)) for key, text in texts.items())
        db.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", rows)
        sql = "SELECT rowid, highlight(texts, 0, char(2), char(3)) FROM texts WHERE texts MATCH ?"
        return {key: _around_best(text.replace(GAP, "")) for key, text in db.execute(sql, (wanted.fts,))}


def _around_best(text: str) -> Marked:
    """The best place is the one that has the most of the different words near it."""
    places: dict[tuple[int, str], tuple[int, str]] = {}
    for number, found in enumerate(_MARKED.finditer(text)):
        start = found.start() - 2 * number
        if len(places) < _MOST_PLACES:
            places.setdefault((start // _SNIPPET_CHARS, found[1]), (start, found[1]))

    def near(start: int) -> list[str]:
        return [word for at, word in places.values() if start <= at < start + _SNIPPET_CHARS * 2 // 3]

    best = max((at for at, _ in places.values()), key=lambda at: len("".join({*map(str.lower, near(at))})), default=0)
    plain, start = text.replace("\x02", "").replace("\x03", ""), max(best - _SNIPPET_CHARS // 3, 0)
    end = start + _SNIPPET_CHARS
    words = dict.fromkeys([*near(best), *(word for _, word in places.values())])
    snippet = "…" * (start > 0) + " ".join(plain[start:end].split()) + "…" * (end < len(plain))
    return Marked(snippet, [word[:_SNIPPET_CHARS] for word in words][:_MOST_WORDS])
