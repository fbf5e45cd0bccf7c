"""Finds skills, forge's or not, that say nearly the same as a new one."""

import re

from forge.actions import hosts
from forge.actions.skills import document
from forge.actions.skills.rules import Draft

_SAME_DESCRIPTION, _SAME_BODY = 0.6, 0.45
_TERM = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")
_FILLER = frozenset(
    {"use", "when", "a", "an", "the", "to", "of", "for", "with", "in", "is", "and", "or", "command", "fails"}
)


def near_duplicates(draft: Draft, cwd: str) -> list[str]:
    terms, shingles = _terms(draft.description), _shingles(draft.body)
    found = set()
    for file, text in hosts.installed_skills(cwd).items():
        description, body = document.parts(text)
        if (
            _overlap(terms, _terms(description)) >= _SAME_DESCRIPTION
            or _overlap(shingles, _shingles(body)) >= _SAME_BODY
        ):
            found.add(file.parent.name)
    return sorted(found - {draft.name})


def _terms(description: str) -> set[str]:
    return set(_TERM.findall(description.lower())) - _FILLER


def _shingles(body: str) -> set[str]:
    words = _TERM.findall(body[:4000].lower())
    return {" ".join(words[start : start + 2]) for start in range(len(words) - 1)}


def _overlap(one: set[str], two: set[str]) -> float:
    return len(one & two) / len(one | two) if min(len(one), len(two)) > 1 else 0
