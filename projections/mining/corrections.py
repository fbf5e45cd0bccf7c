"""Whether a person is putting the agent right."""

import re

import re2

from forge.events.hosts.calls import said_in
from forge.events.model import Event

_CORRECTING = re.compile(
    r"^\W*(?:no|nope|wrong|stop|don'?t|do not|never|not like that)\b(?! (?:worries|problem|need|thanks))[ ,.!:-]+\S"
    r"|\b(?:that'?s|this is|that is|you(?:'re| are)) (?:not (?:right|correct|what)|wrong|incorrect)"
    r"|\bI (?:told you|said|asked you|didn'?t ask)\b|\byou (?:should(?:n'?t| not)? have|forgot|missed|broke|must not)\b"
    r"|\bwe (?:never|don'?t use|always use)\b|(?:^|[.,!] )(?:please )?(?:always )?use \S+(?: \S+)?,? (?:instead|not )"
    r"|^\W*(?:不对|不是|不要|别|错了)|你(?:搞|弄|写)错|我(?:说过|不是说)",
    re.I,
)
_LOOKED_AT_CHARS = 300
_OBJECTING = re2.compile(
    r"(?i)^\W*(?:no+|nope|wait)\W*$|\b(?:never|don'?t|do not|stop|avoid|undo|revert|should(?:n'?t| not)"
    r"|must(?:n'?t| not)|not (?:allowed|ok|okay|acceptable|supposed)|forbidden|banned|why (?:did|would|are) you"
    r"|instead of|rather than|no more|can'?t (?:just|use)|bad idea)\b|不要|不许|不准|禁止|别用|撤销"
)
_ABOUT_THE_LAST_ACT = re.compile(
    r"\b(?:do|did|done|doing|run|ran|use|using|undo|revert|like|change) (?:that|this|it)\b(?! \w+ \w+ \w)"
    r"|\b(?:that|this) (?:command|flag|option|way|workaround|hack)|\bworkaround|这样|那样",
    re.I,
)
_TERM = re.compile(r"[a-z][a-z\d]+")
_COMMON = frozenset({
    "the", "to", "in", "on", "of", "and", "or", "for", "with", "no", "not", "do", "it", "is", "run", "use", "all", "cd",
})  # fmt: skip


def _objects(text: str) -> bool:
    return bool(_OBJECTING.search(text.encode(errors="replace")))


def corrects(text: str) -> bool:
    return bool(_CORRECTING.search(text[:_LOOKED_AT_CHARS].replace("’", "'")))


def words_of(event: Event) -> str:
    """What the person said in it."""
    if event.type == "tool/result":
        return said_in(event.data)
    return event.data["text"] if event.type == "user/message" else ""


def objection_in(event: Event) -> str:
    """What the person said, if it may be against something that the agent did."""
    said = words_of(event)[: 2 * _LOOKED_AT_CHARS].replace("’", "'")
    return said if said and (_objects(said) or corrects(said)) else ""


def is_bare(objection: str) -> bool:
    """It has no subject of its own, and so is about what has just happened."""
    few_words = len(objection.split()) <= 2 and len(objection) < 12
    return few_words or bool(_ABOUT_THE_LAST_ACT.search(objection))


def names(objection: str, done: str) -> bool:
    return bool(terms_against(objection) & terms_of(done))


def terms_of(done: str) -> set[str]:
    return set(_TERM.findall(done[:400].lower())) - _COMMON


def terms_against(objection: str) -> set[str]:
    """The words of the sentences that object. What they ask for instead does not count."""
    sentences = [each for each in re.split(r"[.!?;]\s|\n", objection) if _objects(each) or corrects(each)]
    against = re.sub(r"(?<!n't )(?<!not )(?<!never )(?<!dont )\buse \S+", "", " ".join(sentences).lower())
    return set(_TERM.findall(against)) - _COMMON
