"""Whether two words of a command mean the same thing: `./a.py` and `a.py` do, `host1` and `host2` do not."""

import re
from itertools import zip_longest

_UNKNOWN = re.compile(
    r"not ?found|no such|no (?:rule|match|module)|unknown|unrecogni[sz]ed|unexpected|invalid|missing|does not exist"
    r"|(?:not|n't) (?:find|resolve|locate)|is not a|did not match",
    re.I,
)
_PART = re.compile(r"[a-z]+|\d+")
_WORD_START, _WORD_END = re.compile(r"(?<![\w.-])"), re.compile(r"(?![\w/-]|\.\w)")
_SOURCE_SUFFIX = re.compile(r"\.py$")  # `python a/b.py` and `python -m a.b` run one file.


def mentions(text: str, word: str) -> bool:
    """As a whole word, or as the end of a path."""
    name = word.rstrip("/").rpartition("/")[2]
    at = text.find(name) if name.strip(".") else -1  # A pattern for each word would take long to compile.
    while at >= 0 and not (_WORD_START.match(text, at) and _WORD_END.match(text, at + len(name))):
        at = text.find(name, at + 1)
    return at >= 0


def is_same_place(one: str, two: str, moved: bool = False) -> bool:
    """One path written in two ways, or, if the command `moved`, seen from two folders."""
    short, long = sorted((_segments(one), _segments(two)), key=len)
    if moved or one.startswith(("/", "~")) != two.startswith(("/", "~")):
        long = long[-len(short) :] if short else long
    return short == long or _SOURCE_SUFFIX.sub("", ".".join(long)) == ".".join(short)


def corrects(old: str, new: str, error: str) -> bool:
    """The error says that there is no such thing, and the new word is a likely spelling of it."""
    if not (_UNKNOWN.search(error) and (mentions(error, old) or "404" in error)):
        return False
    before, after = (_PART.findall(word.lower()) for word in (old, new))
    if not before or [*filter(str.isdigit, before)] != [*filter(str.isdigit, after)]:
        return False
    file = old.rpartition("/")[2]
    elsewhere = "." in file and new.endswith(f"/{file}")
    if (
        elsewhere
        or is_same_place(old, new, moved=True)
        or before == after
        or (len(old) > 3 and old.lower() in new.lower())
    ):
        return True
    changed = [(one, two) for one, two in zip(before, after, strict=False) if one != two]
    return len(before) == len(after) and len(changed) == 1 and _is_a_slip(*changed[0])


def _segments(path: str) -> list[str]:
    return [part for part in path.split("/") if part not in ("", ".", "..", "~")]


def _is_a_slip(one: str, two: str) -> bool:
    """One letter more, fewer, swapped or, in a long word, wrong. Short words differ that little on purpose."""
    same = next(at for at, pair in enumerate(zip_longest(one, two)) if pair[0] != pair[1])
    short, long = sorted((one[same:], two[same:]), key=len)
    if len(short) != len(long):
        return min(len(one), len(two)) > 2 and short == long[1:]
    return (len(one) > 2 and short == long[1::-1] + long[2:]) or (len(one) > 4 and short[1:] == long[1:])
