"""The words and names in a question."""

import re
from functools import cache

from forge.projections.locate import vocabulary

# A range this wide is slow to compile into a pattern, so only text that is not ASCII pays for it.
_HAN = "([\u3400-\u9fff]+)"
_TOKEN = re.compile(r"\w+(?:(?:[./-]|::)\w+)*")
_PART = re.compile(r"[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*|\d+")
_COMPOUND = re.compile(r"[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}|_|\w\w(?:[./]|::)[A-Za-z]|/\w+\.\w")
_SUFFIXES = "ations ation ments ment ings ing ions ion ies ied ers er ed es ly".split()  # noqa: SIM905


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(text if text.isascii() else re.sub(_HAN, r" \1 ", text))


def names(text: str) -> list[str]:
    """Identifiers and paths: what is written as no word of prose is."""
    found = (token for token in _tokens(text) if _COMPOUND.search(token) or f"`{token}`" in text or f"{token}(" in text)
    return list(dict.fromkeys(name for name in found if 2 < len(name) <= 200 and name.strip("_")))


def words(text: str) -> list[str]:
    """In order and in lower case, with names split into their parts, and without filler."""
    found: list[str] = []
    for token in _tokens(text):
        if token.isascii():
            found += map(str.lower, _PART.findall(token))
        elif re.match(_HAN, token):
            found += _chinese_words(token)
        else:
            found += re.findall(r"[^\W_]+", token.lower())
    return [word for word in found if word not in vocabulary.FILLER and 1 < len(word.encode()) <= 100]


def _chinese_words(run: str) -> list[str]:
    """The known words, longest first, and each pair of characters in what lies between them."""
    found: list[str] = []
    for index, piece in enumerate(_chinese_splitter().split(run)):
        if index % 2 == 0:
            pairs = (piece[start : start + 2] for start in range(len(piece) - 1))
            found += (pair for pair in pairs if pair.strip(vocabulary.CHINESE_WEAK))
        elif piece not in vocabulary.CHINESE_FILLER.split():
            found.append(piece)
    return found


@cache
def _chinese_splitter() -> re.Pattern[str]:
    known = [*vocabulary.pairs(vocabulary.CHINESE), *vocabulary.CHINESE_FILLER.split()]
    return re.compile(f"({'|'.join(sorted(known, key=len, reverse=True))})")


def stem(word: str) -> str:
    """A start that the word's other forms share: `cach` for caching and caches, `retry` for retries."""
    if len(word) < 4 or not word.isascii():
        return word
    for suffix in _SUFFIXES:
        root = word.removesuffix(suffix)
        if suffix in ("ies", "ied") and root != word:
            return root + "y"
        if root != word and len(root) >= (3 if suffix in ("ed", "es", "ing", "ings") else 5) and root[-1] != "e":
            doubled = root[-1] == root[-2] and root[-1] not in "lsfz" and len(root) > 3
            return root[:-1] if doubled else word[:4] if len(root) == 3 and suffix == "es" and root[-1] != "x" else root
    if word.endswith("s") and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    return word.removesuffix("e") if len(word) > 4 else word


def stems(text: str) -> set[str]:
    return set(map(stem, words(text)))
