"""What else a query may mean. The query is widened from the words that are known, so that the index needs no more."""

import re
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

import re2

from forge.events.log.database import column, scalar
from forge.projections.search.index import known_words
from forge.projections.search.text import Phrase, unaccented

Match = Literal["exact", "form", "typo"]
_SHORTEST_START, _SHORTEST_TYPO, _LONGEST = 3, 4, 60
_MOST_WIDENED = 8  # words of a query
_MOST_VARIANTS, _MOST_TERMS = 40, 60  # of each kind: for a word, and in the whole query
_NO_TYPO, _SAYS_NOTHING = 2000, 20_000  # a word that so many texts have
_TEXTS_FOR_A_TERM = 300  # FTS5 merges so many into a prefix's list in the time that it takes to look up one more term.
_ENDINGS = ("", "e", "s", "es", "ed", "ing")  # to try for a word that only listings have
_STEMMER = """CREATE VIRTUAL TABLE words USING fts5 (text, content = '', tokenize = 'porter ascii');
              CREATE VIRTUAL TABLE stems USING fts5vocab (words, instance)"""
_thread = threading.local()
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


def widened(db: sqlite3.Connection, asked: list[Phrase], with_typos: bool) -> Iterator[Wanted]:
    """With other forms, and then with typos as well. Each is worked out only when it is asked for."""
    unquoted = (phrase for phrase in dict.fromkeys(asked) if not phrase.is_quoted)
    loose = sorted(unquoted, key=lambda phrase: -len("".join(phrase.terms)))[:_MOST_WIDENED]
    if not loose:
        return
    words = _Words(db, min(_MOST_VARIANTS, _MOST_TERMS // len(loose)))
    choices = {phrase: [phrase] for phrase in asked}
    steps: list[tuple[Match, Callable[[Phrase], Iterator[Phrase]]]] = [("form", words.forms), ("typo", words.typos)]
    for match, variants in steps[: 1 + with_typos]:
        added = {phrase: list(variants(phrase)) for phrase in loose}
        if any(added.values()):
            choices = {phrase: list(dict.fromkeys(choices[phrase] + added.get(phrase, []))) for phrase in choices}
            varied = (phrase for phrase in loose if len(asked) > 1 and choices[phrase][1:])
            telling = (phrase for phrase in varied if not words.is_common(phrase, _SAYS_NOTHING))
            yield Wanted(match, [_without_covered(choice) for choice in choices.values()], tuple(telling))


def _without_covered(choice: list[Phrase]) -> list[Phrase]:
    starts = [phrase for phrase in choice if phrase.is_start]
    return starts + [
        phrase
        for phrase in choice
        if not any(" ".join(phrase.terms).lower().startswith(" ".join(start.terms).lower()) for start in starts)
    ]


class _Words:
    """The words in the index that are like a given one. Each costs a look into every segment, so `most` bounds them."""

    def __init__(self, db: sqlite3.Connection, most: int) -> None:
        self._db, self._most, self._known = db, most, known_words(db)
        self._lowered = self._known.lower()

    def is_common(self, phrase: Phrase, texts: int) -> bool:
        return bool(scalar(self._db, "SELECT 1 FROM terms WHERE terms MATCH ? LIMIT 1 OFFSET ?", phrase.fts, texts))

    def forms(self, phrase: Phrase) -> Iterator[Phrase]:
        """What starts with it, its inflections, its spellings as an identifier, and the identifiers that hold it."""
        terms = tuple(map(unaccented, phrase.terms))
        if not _is_word(joined := "".join(terms), _SHORTEST_START) or max(map(len, terms)) < 2:
            return
        parts = tuple(part for term in terms for part in _HUMP.split(term))
        for spelling in dict.fromkeys((terms, (joined,), parts)):
            yield from self._completions(spelling)
            if spelling != terms:
                yield Phrase(spelling)
        yield from (Phrase((*terms[:-1], form)) for form in self._inflections(terms[-1].lower()))
        yield from self._shortest(self._holders(joined))

    def typos(self, phrase: Phrase) -> Iterator[Phrase]:
        """With one letter wrong, missing, added or swapped with the next. Failing that, a longer word or its kin."""
        for place, term in enumerate(phrase.terms[:_MOST_WIDENED]):
            word = unaccented(term)
            if _is_word(word, _SHORTEST_TYPO) and word.isalpha() and not self.is_common(Phrase((word,)), _NO_TYPO):
                edits = [f"{word[:at]}.?{word[at + 1 :]}|{word[:at]}.{word[at:]}" for at in range(len(word) + 1)]
                edits += [word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1)]
                found = self._shortest(self._lines("|".join(edits)) or self._lines(f".+{word}.*") or self._kin(word))
                for near in found[: self._most // len(phrase.terms) or 1]:
                    yield Phrase(phrase.terms[:place] + near.terms + phrase.terms[place + 1 :])

    def _completions(self, terms: tuple[str, ...]) -> list[Phrase]:
        """A prefix costs as much as all the texts that have it, so a common one gives way to its commonest words."""
        *head, last = terms
        sql = """SELECT term, doc FROM term_counts WHERE term BETWEEN ?1 || '0' AND ?1 || char(0x10FFFF)
                 ORDER BY doc DESC, term"""
        if len(last) < _SHORTEST_START or not (longer := self._db.execute(sql, (last.lower(),)).fetchall()):
            return []
        commonest = [Phrase((*head, word)) for word, _ in longer[: self._most // len(terms) or 1]]
        spare = _TEXTS_FOR_A_TERM * len(terms) * len(commonest) - sum(texts for _, texts in longer)
        return commonest if spare < 0 or self.is_common(Phrase((last,)), spare) else [Phrase(terms, is_start=True)]

    def _inflections(self, word: str) -> list[str]:
        """The other words with the same stem."""
        if not (word.isascii() and word.isalpha() and len(word) >= _SHORTEST_START):
            return []
        stem = _stems([word])[0]
        root = stem[:-1] if len(stem) > 2 and stem[-1] in "eil" else stem  # The stemmer may have changed that letter.
        known = re.findall(rf"{root}(?<!.{root})[a-z]{{0,8}}(?!.)".encode(), self._lowered)
        guessed = (stem + ending for ending in _ENDINGS if not (stem + ending).startswith(word))
        alike = sorted({*map(bytes.decode, known), *guessed} - {word})
        return [each for each, its in zip(alike, _stems(alike), strict=True) if its == stem]

    def _kin(self, word: str) -> list[str]:
        """The words that start with its stem, for a form that English does not have, such as "handoffing"."""
        stem = _stems([word])[0] if word.isascii() else ""
        return self._lines(f"{stem}.*") if len(stem) >= _SHORTEST_TYPO else []

    def _holders(self, part: str) -> Iterator[str]:
        for found in re.finditer(f"{part[0].upper()}(?i:{part[1:]}).*".encode(), self._known):
            before = self._known[self._known.rfind(b"\n", 0, found.start()) + 1 : found.start()].decode()
            if _HUMP.match(word := before + found[0].decode(), len(before)):
                yield word

    def _lines(self, pattern: str) -> list[str]:
        return [line.decode() for line in re2.findall(f"(?im)^(?:{pattern})$".encode(), self._known)]

    def _shortest(self, words: Iterable[str]) -> list[Phrase]:
        shortest_first = sorted({word.lower() for word in words}, key=lambda word: (len(word), word))
        return [Phrase((word,)) for word in shortest_first[: self._most]]


def _stems(words: list[str]) -> list[str]:
    """By SQLite's Porter stemmer, for words of ASCII letters."""
    if not hasattr(_thread, "stemmer"):  # Making one takes longer than using it.
        _thread.stemmer = sqlite3.connect(":memory:")
        _thread.stemmer.executescript(_STEMMER)
    try:
        _thread.stemmer.execute("INSERT INTO words VALUES (?)", (" ".join(words),))
        return column(_thread.stemmer, "SELECT term FROM stems ORDER BY offset")
    finally:
        _thread.stemmer.rollback()


def _is_word(word: str, shortest: int) -> bool:
    """A number means only itself."""
    return shortest <= len(word) <= _LONGEST and word.isalnum() and not word.isdecimal()
