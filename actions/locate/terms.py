"""What to look for, and where it stands in a text. Texts stay bytes, which is how ripgrep and files give them."""

from typing import NamedTuple

from forge.projections.locate import vocabulary
from forge.projections.locate.words import names, stem, words

_MOST_WORDS, _MOST_NAMES = 14, 8
_LONG = 5  # A shorter form must start a word: `rate` is not in "generate".
_SPELLINGS = vocabulary.pairs(vocabulary.SPELLINGS)


class Term(NamedTuple):
    word: str
    forms: tuple[bytes, ...]  # in lower case
    weight: float
    is_name: bool = False  # an identifier or a path, wanted as it was written
    is_part: bool = False  # a word out of such a name


def terms_of(query: str, context: str = "") -> list[Term]:
    """The query's names and words, in order. Those of its context count for less, the more it says by itself."""
    own = _terms(query, 1)
    terms: dict[object, Term] = {}
    for term in own + _terms(context, 0.8 / (1 + len(own))):
        terms.setdefault((term.forms, term.is_name), term)
    return list(terms.values())


def _terms(text: str, weight: float) -> list[Term]:
    found = []
    for name in names(text)[:_MOST_NAMES]:
        # `Session.send` is never written so where it is defined.
        pieces = [name] if "/" in name else dict.fromkeys([name, *name.replace("::", ".").split(".")])
        found += [Term(each, (each.encode().lower(),), weight, True) for each in pieces if len(each) > 2]
    if not (plain := words(text)) and not found and weight == 1 and len(text.split()) == 1:
        return [Term(text.strip(), (text.strip().encode().lower(),), weight, True)]  # such as `where` or `=>`
    parts = {word for term in found for word in words(term.word)}
    chosen = list(dict.fromkeys(plain))[:_MOST_WORDS]
    return [Term(word, _forms(word), weight / (1 + (word in parts)), False, word in parts) for word in chosen] + found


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


def _is_boundary(text: bytes, at: int) -> bool:
    """Between words, also within camelCase."""
    pair = text[at - 1 : at + 1] if at else b""
    if len(pair) < 2 or not pair.isalpha():
        return True
    return pair[1:].isupper() and (pair[:1].islower() or text[at + 1 : at + 2].islower())


def _ends(text: bytes, at: int) -> bool:
    return _is_boundary(text, at) or (text[at] == ord("s") and _is_boundary(text, at + 1))
