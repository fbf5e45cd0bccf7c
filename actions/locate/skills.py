"""Recommends installed skills, forge's or not, by the words that they share with a request."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from forge.actions import hosts
from forge.projections.locate.words import stems

_MOST = 3


def recommended(query: str, context: str, cwd: str) -> list[str]:
    """A word of the query counts twice as much as one of its context, and one in a name twice as much again."""
    asked = dict.fromkeys(stems(context), 1) | dict.fromkeys(stems(query), 2)
    scores = {}
    for file in (file for project in (None, cwd) for file in hosts.skill_files("*", project)):
        for skill in file.parents[1].glob("*/SKILL.md"):
            named, described = stems(skill.parent.name), _described(skill, asked)
            score = sum(weight * (2 if word in named else word in described) for word, weight in asked.items())
            scores[skill.parent.name] = score
    return sorted((name for name in scores if scores[name] >= 4), key=lambda name: (-scores[name], name))[:_MOST]


def _described(skill: Path, asked: Iterable[str]) -> set[str]:
    with suppress(OSError):
        text = skill.read_text(encoding="utf-8-sig", errors="replace")
        if any(word[:4] in text[:2000].lower() for word in asked):
            from forge.actions.skills import document  # It loads YAML, which takes as long as a search.

            return stems(document.parts(text)[0])
    return set()
