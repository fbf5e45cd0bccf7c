"""The local search. One pass of ripgrep finds the rarer terms; the files that promise most are then read whole."""

import os
import re
from collections import Counter
from heapq import nlargest
from itertools import pairwise
from typing import NamedTuple

from forge.actions.locate import source
from forge.actions.locate.ranking import Ranking, Reading
from forge.actions.locate.terms import Term, places
from forge.actions.locate.tree import Tree

# What Python looks at, however large the tree and however common the words.
_SAMPLE_FILES, _SAMPLE_BYTES = 64, 32 * 1024
_MOST_LINES, _MOST_FILES = 20_000, 2000
_READ_FILES, _READ_BYTES = 30, 1024 * 1024


class Hit(NamedTuple):
    path: str
    ranges: list[list[int]]


class Found(NamedTuple):
    files: list[Hit]
    keywords: list[str]


def search(tree: Tree, terms: list[Term], known: dict[str, float], limit: int) -> Found:
    """`known` has the files that history speaks for, each with how strongly, from 0 to 1."""
    files = tree.files()
    favoured = {os.fsencode(path): strength for path, strength in known.items()}
    favoured = {path: favoured[path] for path in favoured.keys() & files} if favoured else {}
    ranking, scores = _survey(tree, files, terms)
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
    hits = [Hit(os.fsdecode(path), readings[path].ranges()) for path in best]
    return Found(hits, _keywords([readings[path] for path in best], ranking))


def _survey(tree: Tree, files: list[bytes], terms: list[Term]) -> tuple[Ranking, dict[bytes, float]]:
    """How rare each term is, and a first score for the files that have the rare ones."""
    sample = {path: tree.read(path, _SAMPLE_BYTES).lower() for path in files[:: len(files) // _SAMPLE_FILES + 1]}
    scale = len(files) / max(len(sample), 1)
    seen = {term: [sum(map(text.count, term.forms)) for text in sample.values()] for term in terms}
    holders = {term: scale * sum(map(bool, counts)) for term, counts in seen.items()}
    rare, lines, holding = [], 0.0, 0.0
    for term in sorted(terms, key=lambda term: sum(seen[term])):
        lines, holding = lines + scale * sum(seen[term]), holding + holders[term]
        if lines <= _MOST_LINES and min(holding, len(files)) <= _MOST_FILES:
            rare.append(term)
    common = [term for term in terms if term not in rare]
    patterns = [_literal(term) for term in rare]
    # A word that the sample lacks may be nowhere, so the common ones must bring files too.
    if crowded := bool(common) and not any(holders[term] or term.is_name for term in rare):
        patterns += _telling_uses(common)
    matched = tree.matching_lines(patterns, 20 if crowded else 200) if patterns and files else {}
    if len(matched) > _MOST_FILES:
        matched = _thinned(matched, rare)
    counts = {path: _counts(terms, text) for path, text in matched.items()}
    counted = Counter(term for each in counts.values() for term in each)
    ranking = Ranking(holders | {term: counted[term] for term in rare}, len(files))
    scores = {path: ranking.roughly(counts[path], text.lower()) for path, text in matched.items()}
    for path in sample if common else ():
        scores.setdefault(path, 0.01)
    for path in _named(files, terms):
        scores[path] = scores.get(path, 0) + ranking.of_path(path)
    return ranking, scores


def _literal(term: Term) -> str:
    return "|".join(re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", form.decode()) for form in term.forms)


def _telling_uses(terms: list[Term]) -> list[str]:
    """Of words that are everywhere: their definitions, and where they follow each other."""
    either = [f"(?:{_literal(term)})" for term in terms]
    defined = f"(?:{source.KEYWORDS}|const|[)]) [a-z_]*(?:{'|'.join(either)})"
    return [defined, *(f"{one}[a-z]*[ _.-]?{two}" for one, two in pairwise(either))]


def _thinned(matched: dict[bytes, bytes], rare: list[Term]) -> dict[bytes, bytes]:
    """The files with a rare term, and then those with most matches."""
    forms = [form for term in rare for form in term.forms]

    def promise(path: bytes) -> tuple[int, int, bytes]:
        return sum(map(matched[path].lower().__contains__, forms)), len(matched[path]), path

    return {path: matched[path] for path in sorted(matched, key=promise)[-_MOST_FILES // 2 :]}


def _counts(terms: list[Term], text: bytes) -> dict[Term, int]:
    lower = text.lower()
    return {
        term: count
        for term in terms
        if (count := sum(map(lower.count, term.forms)))
        and (len(term.forms[-1]) > 4 or (count := len(places(term, text, lower, 6))))
    }


def _named(files: list[bytes], terms: list[Term]) -> set[bytes]:
    """The files with a term in their path; for a term that many have, those with the shortest."""
    joined = b"\0".join(files).lower()
    lowered, named = joined.split(b"\0"), set()
    for form in {form for term in terms for form in term.forms if form in joined}:
        having = [path for path, lower in zip(files, lowered, strict=True) if form in lower]
        named.update(sorted(having, key=len)[:200])
    return named


def _answers(terms: list[Term], reading: Reading, path: bytes) -> bool:
    """A stray part of a name is no answer to a question that is only that name."""
    present = [term in reading.found or bool(places(term, path, path.lower(), 1)) for term in terms]
    if any(has and (term.is_name or not term.is_part) for has, term in zip(present, terms, strict=True)):
        return True
    others = [has for has, term in zip(present, terms, strict=True) if not term.is_name]
    return any(others) if any(not (term.is_name or term.is_part) for term in terms) else bool(others) and all(others)


def _with_history(scores: dict[bytes, float], favoured: dict[bytes, float], ranking: Ranking) -> dict[bytes, float]:
    """History lifts a file by a share of the best score. Where it is strong, the file need not match at all."""
    top = max(scores.values(), default=1)
    lifted = scores | {
        path: scores.get(path, 0) + top * strength
        for path, strength in favoured.items()
        if path in scores or strength >= 0.15
    }
    return {path: score * ranking.worth(path) for path, score in lifted.items()}


def _keywords(readings: list[Reading], ranking: Ranking) -> list[str]:
    """What to grep for next: the matching names that the best files define, and the rarest words found."""
    defined = [name.decode() for reading in readings[:4] for _, _, name in reading.defined[:2]]
    found = [term for term in ranking.weights if any(term in reading.found for reading in readings)]
    spelled = [
        term.word if term.is_name else next(reading.spelling(term) for reading in readings if term in reading.found)
        for term in nlargest(4, found, key=ranking.weights.__getitem__)
    ]
    return list(dict.fromkeys([*defined[:6], *spelled]))
