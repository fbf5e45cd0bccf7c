from collections.abc import Iterable
from difflib import get_close_matches


def closest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The name that was probably meant. Case and leading dashes do not count."""
    by_letters = {name.lower().lstrip("-"): name for name in known}
    return by_letters.get(next(iter(get_close_matches(word.lower().lstrip("-"), by_letters, 1, cutoff)), ""))


def camel(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(map(str.title, others))
