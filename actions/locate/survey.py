"""A first score for a tree's files, from one pass of ripgrep.

A sample of the files tells which terms are too common to ask for. That bounds what Python has to look at, however
large the tree.
"""

import re
from collections import Counter
from itertools import pairwise

from forge.actions.locate import source
from forge.actions.locate.ranking import Ranking
from forge.actions.locate.terms import Term, places
from forge.actions.locate.tree import Tree

_SAMPLE_FILES, _SAMPLE_BYTES = 64, 32 * 1024
_MOST_LINES, _MOST_FILES = 20_000, 2000


def survey(tree: Tree, files: list[bytes], terms: list[Term]) -> tuple[Ranking, dict[bytes, float]]:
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
    # Each literal slows ripgrep, and one that holds another finds no further lines.
    forms = [form for term in rare if term.is_word for form in term.forms]
    patterns = [_literal(term) for term in rare if term.is_word or not any(form in term.forms[0] for form in forms)]
    # A word that the sample lacks may be nowhere, so then the common ones must bring files too.
    if crowded := bool(common) and not any(holders[term] or term.is_name for term in rare):
        patterns += _telling_uses(common, list(sample.values()) if len(files) > _MOST_FILES else [])
    matched = tree.matching_lines(patterns, 8 if crowded else 200) if patterns and files else {}
    if len(matched) > _MOST_FILES:
        matched = _thinned(matched, rare)
    counts = {path: _counts(terms, text) for path, text in matched.items()}
    counted = Counter(term for each in counts.values() for term in each)
    ranking = Ranking(holders | {term: counted[term] for term in rare}, len(files))
    scores = {path: ranking.roughly(counts[path], text.lower()) for path, text in matched.items()}
    for path, text in sample.items():
        if any(form in text for term in common for form in term.forms):
            scores.setdefault(path, 0.01)
    for path in _named(files, terms):
        scores[path] = scores.get(path, 0) + ranking.of_path(path)
    return ranking, scores


def _literal(term: Term) -> str:
    # ripgrep refuses some of the escapes that `re.escape` makes.
    return "|".join(re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", form.decode()) for form in term.forms)


def _telling_uses(terms: list[Term], sample: list[bytes]) -> list[str]:
    """Of words that are everywhere: their definitions, and where they follow each other, unless that is too."""
    either = [f"(?:{_literal(term)})" for term in terms]
    keyword, any_term = f"(?:{source.KEYWORDS}|const)", f"(?:{'|'.join(either)})"
    pairs = [f"{one}[a-z]*[ _.-]?{two}" for one, two in pairwise(either)]
    openings = [text[:4000] for text in sample[::4]]

    def is_rare(pattern: str) -> bool:
        return sum(bool(re.search(pattern.encode(), text)) for text in openings) <= len(openings) / 2

    defined = [*filter(is_rare, [f"{keyword} [a-z_]*{any_term}"])] or [f"{keyword} {any_term}[a-z]?[ (:<]"]
    return defined + [pair if is_rare(pair) else f"{keyword} {pair}[a-z]?[ (:<]" for pair in pairs]


def _thinned(matched: dict[bytes, bytes], rare: list[Term]) -> dict[bytes, bytes]:
    """The files with most of the rare terms, and then those with most matches."""
    best = sorted(sorted(matched), key=lambda path: -len(matched[path]))
    if forms := [form for term in rare for form in term.forms]:
        best.sort(key=lambda path: -sum(map(matched[path].lower().__contains__, forms)))
    return {path: matched[path] for path in best[: _MOST_FILES // 2]}


def _counts(terms: list[Term], text: bytes) -> dict[Term, int]:
    lower = text.lower()
    counts = {term: sum(map(lower.count, term.forms)) for term in terms}
    for term in terms:
        if counts[term] and min(map(len, term.forms)) < 5:  # It may be inside another word.
            counts[term] = len(places(term, text, lower, 6))
    return {term: count for term, count in counts.items() if count}


def _named(files: list[bytes], terms: list[Term]) -> set[bytes]:
    """The files with a term in their path; for a term that many have, those with the shortest."""
    joined = b"\0%s\0" % b"\0".join(files)
    lower, named = joined.lower(), set()
    for form in {form for term in terms for form in term.forms}:
        having, end = [], 0
        while (at := lower.find(form, end)) >= 0:
            having.append(joined[joined.rfind(b"\0", 0, at) + 1 : (end := joined.find(b"\0", at))])
        named.update(sorted(having, key=len)[:200])
    return named
