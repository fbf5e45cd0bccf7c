"""The little that forge reads from a proposal."""

import re

from forge.projections.plans.sheet import Sheet

_TITLE = r"#\s++(?:(?:变更提案|任务清单|方案|proposal|tasks|\?+)\s*[:：]\s*)?(.+)"
_TYPE = re.compile(r"^(?!#).{0,80}?(?:类型|type)[* ]{0,4}[:：][*\s\"'`]{0,6}(implementation|overview)\b", re.I | re.M)


def title_of(*texts: str) -> str:
    titles = (found[1].strip() for text in texts for _, found in _top(text).find(_TITLE))
    return next((title for title in titles if title.lower() != "tasks"), "")


def _top(text: str) -> Sheet:
    return Sheet("\n".join(re.split(r"[\r\n]", text, maxsplit=80)[:80]))


def type_of(proposal: str) -> str:
    """The line that gives the type counts before a chance `: overview` in the prose, which is HelloAGENTS' test."""
    given = _TYPE.search(proposal.replace("\r", "\n"))
    return given[1].lower() if given else "overview" if ": overview" in proposal else "implementation"


def decisions_in(proposal: str) -> list[tuple[str, str]]:
    """Each as its id and its title."""
    return [(found[1], found[2].strip()) for _, found in Sheet(proposal).find(r"###\s++([^\s#]++#D\d+)\s*[:：](.+)")]
