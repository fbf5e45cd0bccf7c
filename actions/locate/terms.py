"""What to look for, and where it stands in a text. Texts stay bytes, which is how ripgrep and files give them."""

import re
from typing import Literal, NamedTuple

from forge.projections.locate import vocabulary
from forge.projections.locate.words import names, stem, words

_MOST_WORDS, _MOST_NAMES, _MOST_PHRASES = 14, 8, 4
_LONG = 5  # A shorter form must start a word: `rate` is not in "generate".
_SPELLINGS = vocabulary.pairs(vocabulary.SPELLINGS)


class Term(NamedTuple):
    word: str
    forms: tuple[bytes, ...]  # in lower case
    weight: float
    # A name is an identifier or a path, a part is a word out of one, and a phrase is words as they were written.
    kind: Literal["word", "part", "name", "phrase"] = "word"

    @property
    def is_name(self) -> bool:
        return self.kind == "name"

    @property
    def is_word(self) -> bool:
        return self.kind in ("word", "part")


def terms_of(query: str, context: str = "") -> list[Term]:
    """The query's words in order, its names and its phrases. Then the context's, which count for less."""
    own = _words_and_names(query, 1)
    if not own and len(query.split()) == 1 and not context:
        return [_as_written(query, 1, "name")]  # such as `where` or `=>`
    # A word that stands alone, or has a capital within a sentence, may well be a name too.
    maybe = [_as_written(word, 0.5, "name") for word in re.findall(r"^\w+$|(?<=\w )[A-Z][a-z]{2,}\b", query, re.A)]
    terms: dict[object, Term] = {}
    for term in own + maybe[:_MOST_NAMES] + _phrases(query) + _words_and_names(context, context_weight(query)):
        terms.setdefault((term.forms, term.is_name), term)
    return list(terms.values())


def context_weight(query: str) -> float:
    """The more a query says by itself, the less its context counts."""
    return 0.8 / (1 + len(words(query)))


def _words_and_names(text: str, weight: float) -> list[Term]:
    found = []
    for name in names(text)[:_MOST_NAMES]:
        # `Session.send` is never written so where it is defined.
        dotted = [name] if "/" in name else dict.fromkeys([name, *name.replace("::", ".").split(".")])
        found += [_as_written(each, weight, "name") for each in dotted if len(each) > 2]
    parts = {word for term in found for word in words(term.word)}
    return [
        Term(word, _forms(word), weight / 2, "part") if word in parts else Term(word, _forms(word), weight)
        for word in list(dict.fromkeys(words(text)))[:_MOST_WORDS]
    ] + found


def _phrases(query: str) -> list[Term]:
    """What is in quotes, and else runs of four words, since the query may hold a message that the code prints."""
    if quoted := re.findall(r'"([^"\n]{3,200})"', query):
        return [_as_written(text, 2, "phrase") for text in quoted[:_MOST_PHRASES]]
    tokens = query.rstrip("?.").split()[:40]
    runs = [" ".join(tokens[start : start + 4]) for start in range(max(len(tokens) - 3, len(tokens) > 2))]
    telling = [run for run in runs if len(words(run)) > 1 and len(run) <= 200]
    return [_as_written(run, 1.2, "phrase") for run in telling[:: len(telling) // (_MOST_PHRASES + 1) + 1]]


def _as_written(text: str, weight: float, kind: Literal["name", "phrase"]) -> Term:
    return Term(text[:200], (text[:200].encode().lower(),), weight, kind)


def _forms(word: str) -> tuple[bytes, ...]:
    if not word.isascii():
        english = vocabulary.pairs(vocabulary.CHINESE).get(word)
        cases = dict.fromkeys(each.encode() for each in (word, word.capitalize(), word.upper()))
        return (*cases, *(_forms(english) if english else ()))
    root = stem(word)
    forms = [root]
    if root.endswith("y") and len(root) > 2 and root[-2] not in "aeiou":
        forms += [root[:-1] + "ies", root[:-1] + "ied"]
    elif len(root) == 3 and len(word) > 4:  # saved, logging
        forms += [root + "e", root + "ing", root + "ed", word]
    elif len(root) == 4 and root.endswith("e"):
        forms.append(root[:3] + "ing")
    if other := _SPELLINGS.get(word) or _SPELLINGS.get(word.removesuffix("s")):
        forms = [stem(other)] if root.startswith(other) and len(other) >= _LONG else [*forms, stem(other)]
    return tuple(form.encode() for form in dict.fromkeys(forms))


def places(term: Term, text: bytes, lower: bytes, most: int) -> list[int]:
    """The offsets of the first `most` occurrences of each form. `lower` is the text in lower case."""
    found: list[int] = []
    for form in term.forms:
        size, at, tries = len(form), lower.find(form), most * 4
        anywhere = (size >= _LONG and not term.is_name) or not form[:1].isalnum()
        whole, enough = size < 4 or term.is_name, len(found) + most
        while at >= 0 and len(found) < enough and (tries := tries - 1):
            if anywhere or (_is_boundary(text, at) and (not whole or _ends(text, at + size))):
                found.append(at)
            at = lower.find(form, at + size)
    return found


def end_of_word(text: bytes, at: int) -> int:
    while not _is_boundary(text, at):
        at += 1
    return at


def _is_boundary(text: bytes, at: int) -> bool:
    """Between words, also within camelCase."""
    pair = text[at - 1 : at + 1] if at else b""
    if len(pair) < 2 or not pair.isalpha():
        return True
    return pair[1:].isupper() and (pair[:1].islower() or text[at + 1 : at + 2].islower())


def _ends(text: bytes, at: int) -> bool:
    return _is_boundary(text, at) or (text[at] == ord("s") and _is_boundary(text, at + 1))
