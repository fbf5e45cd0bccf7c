"""The local search: the files that a survey and history speak for most are read whole, and ranked again."""

import os
from collections import defaultdict
from heapq import nlargest
from typing import NamedTuple

from forge.actions.locate.ranking import Ranking, Reading
from forge.actions.locate.survey import survey
from forge.actions.locate.terms import Term, places
from forge.actions.locate.tree import Tree
from forge.projections.locate.paths import meant

_READ_FILES, _READ_BYTES = 30, 1024 * 1024
_STRONG_HISTORY = 0.25  # more than recency alone can give


class Hit(NamedTuple):
    path: str
    ranges: list[list[int]]


class Found(NamedTuple):
    files: list[Hit]
    keywords: list[str]


def search(tree: Tree, terms: list[Term], limit: int, known: dict[str, float], written: dict[str, float]) -> Found:
    """`known` has the files that history speaks for, and `written` paths as someone wrote them, each from 0 to 1."""
    files = tree.files()
    favoured = _favoured(files, known, written)
    ranking, scores = survey(tree, files, terms)
    rough = _with_history(scores, favoured, ranking)
    readings: dict[bytes, Reading] = {}
    room = _READ_BYTES
    for path in nlargest(max(_READ_FILES, limit), sorted(rough), key=rough.__getitem__):
        if room > 0 or len(readings) < limit:
            room -= len(text := tree.read(path))
            readings[path] = Reading(ranking, text)
    scores = {
        path: reading.score() + ranking.of_path(path)
        for path, reading in readings.items()
        if _answers(terms, reading, path)
    }
    final = _with_history(scores, {path: favoured[path] for path in readings.keys() & favoured}, ranking)
    best = nlargest(limit, sorted(final), key=final.__getitem__)
    hits = [Hit(path.decode(errors="replace"), readings[path].ranges()) for path in best]
    return Found(hits, _keywords([readings[path] for path in best], ranking))


def _favoured(files: list[bytes], known: dict[str, float], written: dict[str, float]) -> dict[bytes, float]:
    strengths = defaultdict(float, known)
    for path, strength in written.items():
        name = os.fsencode(os.path.basename(path))
        candidates = meant(path, (os.fsdecode(file) for file in files if file.endswith(name)))
        for candidate in candidates:
            strengths[candidate] += strength / len(candidates)
    encoded = {os.fsencode(path): strength for path, strength in strengths.items()}
    return {path: encoded[path] for path in encoded.keys() & files} if encoded else {}


def _answers(terms: list[Term], reading: Reading, path: bytes) -> bool:
    """A stray part of a name is no answer to a question that is only that name."""
    absent = [term for term in terms if term not in reading.found and not places(term, path, path.lower(), 1)]
    if any(term.kind == "word" for term in terms):
        return len(absent) < len(terms)
    parts = [term for term in terms if term.kind == "part"]
    return any(term not in absent for term in terms if not term.is_word) or (
        bool(parts) and {*parts}.isdisjoint(absent)
    )


def _with_history(scores: dict[bytes, float], favoured: dict[bytes, float], ranking: Ranking) -> dict[bytes, float]:
    """History lifts a file by a share of the best score. Where it is strong, the file need not match at all."""
    top = max(scores.values(), default=1)
    lifted = scores | {
        path: scores.get(path, 0) + top * strength
        for path, strength in favoured.items()
        if path in scores or strength >= _STRONG_HISTORY
    }
    return {path: score * ranking.worth(path) for path, score in lifted.items()}


def _keywords(readings: list[Reading], ranking: Ranking) -> list[str]:
    """What to grep for next: the matching names that the best files define, and the rarest words found."""
    defined = nlargest(5, (each for reading in readings[:4] for each in reading.defined[:2]))
    spelled = {term: reading.spelling(term) for reading in readings[::-1] for term in reading.found}
    rarest = nlargest(4, (term for term in spelled if term.kind in ("name", "word")), key=ranking.weights.__getitem__)
    best = [name.decode() for score, _, name in defined if score >= ranking.weights[rarest[0]] * 0.6] if rarest else []
    return list(dict.fromkeys([*best, *map(spelled.__getitem__, rarest)]))
