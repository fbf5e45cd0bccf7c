"""What else a query may mean. The query is widened from the words that are known, so that the index needs no more."""

import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Literal, NamedTuple

import re2

from forge.events.log.database import as_list, column, scalar
from forge.projections.search.index import known_words
from forge.projections.search.text import TOKENIZER, Phrase, unaccented

Match = Literal["exact", "form", "typo"]
_SHORTEST_START, _SHORTEST_TYPO, _LONGEST = 3, 4, 60
_MOST_WIDENED, _MOST_VARIANTS = 8, 40  # words of a query, and of each kind for a word
_ENDINGS = ("", "e", "s", "es", "ed", "ing")  # to try for a word that only listings have
_HUMP = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


class Wanted(NamedTuple):
    match: Match
    choices: list[list[Phrase]]  # A text must have one phrase of each list.
    preferred: tuple[Phrase, ...] = ()  # The more of these it has, the better.

    @property
    def fts(self) -> str:
        return " AND ".join(f"({' OR '.join(phrase.fts for phrase in choice)})" for choice in self.choices)


def exact(asked: list[Phrase]) -> Wanted:
    return Wanted("exact", [[phrase] for phrase in asked])


def widened(db: sqlite3.Connection, asked: list[Phrase]) -> Iterator[Wanted]:
    """With other forms, and then with typos as well. Each is worked out only when it is asked for."""
    unquoted = (phrase for phrase in dict.fromkeys(asked) if not phrase.is_quoted)
    loose = sorted(unquoted, key=lambda phrase: -len("".join(phrase.terms)))[:_MOST_WIDENED]
    known = known_words(db) if loose else b""
    choices = {phrase: [phrase] for phrase in asked}
    for match, variants in _STEPS:
        added = {phrase: list(variants(known, phrase)) for phrase in loose}
        if any(added.values()):
            choices = {phrase: list(dict.fromkeys(choices[phrase] + added.get(phrase, []))) for phrase in choices}
            yield Wanted(
                match, [_without_covered(choice) for choice in choices.values()], tuple(loose) * (len(asked) > 1)
            )


def _without_covered(choice: list[Phrase]) -> list[Phrase]:
    starts = [phrase for phrase in choice if phrase.is_start]
    return starts + [
        phrase
        for phrase in choice
        if not any(" ".join(phrase.terms).lower().startswith(" ".join(start.terms).lower()) for start in starts)
    ]


def _forms(known: bytes, phrase: Phrase) -> Iterator[Phrase]:
    """What starts with it, its inflections, its spellings as an identifier, and the identifiers that hold it."""
    *head, last = terms = tuple(map(unaccented, phrase.terms))
    if not _is_word(joined := "".join(terms), _SHORTEST_START) or max(map(len, terms)) < 2:
        return
    parts = tuple(part for term in terms for part in _HUMP.split(term))
    for spelling in dict.fromkeys((terms, (joined,), parts)):
        yield Phrase(spelling, is_start=len(spelling[-1]) >= _SHORTEST_START)
    yield from (Phrase((*head, form)) for form in _inflections(known, last.lower()))
    holders = _lines(known, f".+{joined}.*")
    yield from _some(word for word in holders if _has_part(word, joined.lower()))


def _has_part(word: str, part: str) -> bool:
    return any(word[hump.start() :].lower().startswith(part) for hump in _HUMP.finditer(word))


def _inflections(known: bytes, word: str) -> list[str]:
    """The words with the same stem, by SQLite's Porter stemmer."""
    if not (word.isascii() and word.isalpha() and len(word) >= _SHORTEST_START):
        return []
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE VIRTUAL TABLE words USING fts5 (word, tokenize = 'porter {TOKENIZER}')")
        db.execute("CREATE VIRTUAL TABLE stems USING fts5vocab (words, row)")
        db.execute("INSERT INTO words VALUES (?)", (word,))
        stem = scalar(db, "SELECT term FROM stems")
        root = stem[:-1] if len(stem) > 2 and stem[-1] in "eil" else stem  # The stemmer may have changed that letter.
        alike = {each.lower() for each in _lines(known, f"{root}[a-z]{{0,8}}")} | {stem + end for end in _ENDINGS}
        db.execute("INSERT INTO words SELECT value FROM json_each(?)", (as_list(sorted(alike)),))
        return column(db, "SELECT DISTINCT word FROM words WHERE words MATCH ?", f'"{word}"')


def _typos(known: bytes, phrase: Phrase) -> Iterator[Phrase]:
    """With one letter wrong, missing, added or swapped with the next. Failing that, within a longer word."""
    for place, term in enumerate(phrase.terms[:_MOST_WIDENED]):
        if _is_word(word := unaccented(term), _SHORTEST_TYPO) and word.isalpha():
            edits = [f"{word[:at]}.?{word[at + 1 :]}|{word[:at]}.{word[at:]}" for at in range(len(word) + 1)]
            edits += [word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1)]
            for near in _some(_lines(known, "|".join(edits)) or _lines(known, f".+{word}.*")):
                yield Phrase(phrase.terms[:place] + near.terms + phrase.terms[place + 1 :])


def _is_word(word: str, shortest: int) -> bool:
    """A number means only itself."""
    return shortest <= len(word) <= _LONGEST and word.isalnum() and not word.isdecimal()


def _lines(known: bytes, pattern: str) -> list[str]:
    return [line.decode() for line in re2.findall(f"(?im)^(?:{pattern})$".encode(), known)]


def _some(words: Iterable[str]) -> list[Phrase]:
    shortest_first = sorted({word.lower() for word in words}, key=lambda word: (len(word), word))
    return [Phrase((word,)) for word in shortest_first[:_MOST_VARIANTS]]


_STEPS: tuple[tuple[Match, Callable[[bytes, Phrase], Iterator[Phrase]]], ...] = (("form", _forms), ("typo", _typos))
