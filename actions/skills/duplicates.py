"""Finds skills, forge's or not, that say nearly the same as another."""

import re
from itertools import combinations
from typing import NamedTuple

from forge.actions.skills.installed import Installed
from forge.actions.skills.rules import Draft

_SAME_DESCRIPTION, _SAME_BODY = 0.6, 0.45
_TERM = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")
_FILLER = frozenset(
    {"use", "when", "a", "an", "the", "to", "of", "for", "with", "in", "is", "and", "or", "command", "fails"}
)


class _Wording(NamedTuple):
    terms: set[str]
    shingles: set[str]

    def is_like(self, other: "_Wording") -> bool:
        described_alike = _overlap(self.terms, other.terms) >= _SAME_DESCRIPTION
        return described_alike or _overlap(self.shingles, other.shingles) >= _SAME_BODY


def near_duplicates(draft: Draft, skills: list[Installed]) -> list[str]:
    wording = _wording(draft)
    return sorted({each.name for each in skills if wording.is_like(_wording(each))} - {draft.name})


def among(skills: list[Installed]) -> list[list[str]]:
    """For each, the names of those like it that one session can be offered beside it."""
    wordings, found = list(map(_wording, skills)), [set[str]() for _ in skills]
    for (first, one), (second, two) in combinations(enumerate(skills), 2):
        together = one.project == two.project or None in (one.project, two.project)
        if together and one.name != two.name and wordings[first].is_like(wordings[second]):
            found[first].add(two.name)
            found[second].add(one.name)
    return list(map(sorted, found))


def _wording(skill: Draft | Installed) -> _Wording:
    return _Wording(_terms(skill.description), _shingles(skill.body))


def _terms(description: str) -> set[str]:
    return set(_TERM.findall(description.lower())) - _FILLER


def _shingles(body: str) -> set[str]:
    words = _TERM.findall(body[:4000].lower())
    return {" ".join(words[start : start + 2]) for start in range(len(words) - 1)}


def _overlap(one: set[str], two: set[str]) -> float:
    shared = len(one & two)
    return shared / (len(one) + len(two) - shared) if min(len(one), len(two)) > 1 else 0
