"""The clearest of the ways in which a habit was put, and what varied in it."""

import re
from collections import defaultdict
from difflib import SequenceMatcher
from typing import NamedTuple

from forge.projections.habits.recurring import closeness
from forge.projections.habits.requests import CONDITION, requests_in, terms_of

# A word, or what is quoted. The punctuation after it is no part of a value.
_WORD = re.compile(r"""`[^`\n]+`|"[^"\n]+"|\S*[^\s.,;:!?]""")
_VALUE = re.compile(r"""\d|[`"/@#_]|\w[.-]\w|[a-z][A-Z]""")
_LONG_CHARS, _MOST_ARGUMENTS = 150, 4


class Put(NamedTuple):
    """One way in which a habit was put."""

    position: int
    clause: str
    sentence: str
    prompt: str
    stressed: bool


class Argument(NamedTuple):
    start: int
    end: int
    values: list[str]


def clarity_of_rule(put: Put, core: frozenset[str]) -> float:
    """It says little else, says when it holds, and is an order rather than a question."""
    is_vague = put.sentence.endswith("?") + bool(
        re.search(r"(?i)\b(?:this|these)\b|^(?:using|via)\b|\b(?:then|too|as well|to|do|it|the|a)\W*$", put.clause)
    )
    says_more = put.stressed + bool(CONDITION.search(put.clause.lower()))
    return closeness(core, terms_of(put.clause.lower())) + 0.6 * (says_more - is_vague) - len(put.clause) / 1000


def clarity_of_routine(put: Put, core: frozenset[str]) -> float:
    """It has every step, and little else."""
    terms = frozenset(term for request in requests_in(put.prompt) for term in request.terms)
    return 3 * closeness(terms, core) + closeness(core, terms) - len(put.prompt) / 1000


def rule_text(put: Put, core: frozenset[str]) -> str:
    """The sentence, unless most of it is the request that the rule rode on."""
    is_own = len(put.sentence) <= _LONG_CHARS and closeness(core, terms_of(put.sentence.lower())) >= 0.5
    return put.sentence if is_own else put.clause


def arguments(text: str, others: list[str]) -> list[Argument]:
    """The places where most other tellings had something else, and that was not just another word for the same."""
    spans = list(_WORD.finditer(text))
    words = [span[0].lower() for span in spans]
    replaced: defaultdict[tuple[int, int], list[str]] = defaultdict(list)
    for other in others:
        theirs = _WORD.findall(other)
        matcher = SequenceMatcher(None, words, [word.lower() for word in theirs], autojunk=False)
        for change, first, last, start, end in matcher.get_opcodes() if matcher.ratio() >= 0.4 else ():
            value = " ".join(theirs[start:end])
            # Plain words differ between any two loose tellings.
            are_values = _VALUE.search(value) and any(_VALUE.search(span[0]) for span in spans[first:last])
            if change == "replace" and (are_values or matcher.ratio() >= 0.7):
                replaced[first, last].append(value)
    found: list[Argument] = []
    for (first, last), values in sorted(replaced.items(), key=lambda each: (-len(each[1]), each[0])):
        start, end = spans[first].start(), spans[last - 1].end()
        distinct = list(dict.fromkeys([text[start:end], *values]))
        varies = (len(distinct) > 2 and 2 * len(values) >= len(others)) or all(map(_VALUE.search, distinct))
        if varies and all(end <= each.start or each.end <= start for each in found):
            found.append(Argument(start, end, distinct))
    return sorted(found[:_MOST_ARGUMENTS])
