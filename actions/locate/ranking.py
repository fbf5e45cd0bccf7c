"""Scores a file for some terms: BM25, and more for its path, its definitions and terms that stand together."""

import math
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise

from forge.actions.locate import source
from forge.actions.locate.terms import Term, end_of_word, places

_TYPICAL_BYTES = 10_000
_PASSAGE_BYTES = 500
_MOST_PLACES = 60
_LONGEST_WORD = 40
_MOST_RANGES, _MARGIN_LINES = 3, 2


class Ranking:
    def __init__(self, holders: Mapping[Term, float], files: int) -> None:
        """`holders` has the number of files that each term is in."""
        self.weights = {
            term: term.weight * math.log(1 + (files + 1) / (count + 0.5)) for term, count in holders.items()
        }
        asked = {term.word for term in holders if term.weight >= 1}
        self._wants = (
            not asked.isdisjoint(("test", "tests", "tested", "测试")),
            not asked.isdisjoint(("docs", "documentation", "documented", "readme", "changelog", "文档")),
        )

    def worth(self, path: bytes) -> float:
        return source.worth(path, *self._wants)

    def of_path(self, path: bytes) -> float:
        lower, score = path.lower(), 0.0
        folder, _, name = lower.rpartition(b"/")
        if name.startswith((b"__init__.", b"index.", b"mod.")):  # These go by their folder's name.
            name = folder.rpartition(b"/")[2] + b"/" + name
        for term, weight in self.weights.items():
            if found := [form for form in term.forms if form in lower]:
                if term.is_name and b"." in found[0] and (b"/" + lower).endswith(b"/" + found[0]):
                    score += 8 * weight
                elif term.is_name and name.startswith(found[0] + b"."):
                    score += 3.5 * weight
                elif len(found[0]) > 3 or places(term, path, lower, 1):
                    share = len(found[0]) / max(len(name.partition(b".")[0].partition(b"/")[0]), len(found[0]))
                    score += weight * (0.7 + 0.6 * share + (share == 1) * 0.5 if found[0] in name else 0.5)
        return score

    def roughly(self, counts: Mapping[Term, int], lines: bytes) -> float:
        """From the lines that matched, to choose the files that are worth reading."""
        defined = b" %s " % b" ".join(name for _, name in source.definitions(lines))
        score = 0.0
        for term, count in counts.items():
            exactly = b" %s " % term.forms[0] in defined
            bonus = (3 if term.is_name else 1) if exactly else 0.6 * (term.forms[0] in defined)
            score += self.weights[term] * (2 * count / (count + 1.5) + bonus)
        return score


class Reading:
    """One file's whole text, against the terms."""

    def __init__(self, ranking: Ranking, text: bytes) -> None:
        self._weights, self._text = ranking.weights, b"\n" + text
        self._lower = self._text.lower()
        self.found = {term: at for term in self._weights if (at := places(term, self._text, self._lower, _MOST_PLACES))}
        self.defined = self._definitions()
        self._passages = self._best_passages()

    def score(self) -> float:
        damping = 1.2 * (0.4 + 0.6 * len(self._text) / _TYPICAL_BYTES)
        mentions = sum(self._weights[term] * 1.5 * len(at) / (len(at) + damping) for term, at in self.found.items())
        best = [score for score, _, _ in self.defined[:2]]
        passage = self._passages[0][0] if self._passages else 0
        return mentions + passage + sum(best[:1]) + 0.3 * sum(best[1:]) + self._phrases()

    def ranges(self) -> list[list[int]]:
        """First and last lines, in the file's order."""
        spans = [(score * 1.5, at, self._end_of_definition(at)) for score, at, _ in self.defined[:2]] + self._passages
        spans.sort(key=lambda span: -span[0])
        lines = self._text.count(b"\n", 0, len(self._text) - 1)
        chosen = sorted(
            (self._text.count(b"\n", 0, start), self._text.count(b"\n", 0, end))
            for score, start, end in spans[:_MOST_RANGES]
            if score >= spans[0][0] / 2
        )
        merged: list[list[int]] = []
        for first, last in chosen or [(1, 18)] * bool(lines):
            first, last = max(first - _MARGIN_LINES, 1), min(last + _MARGIN_LINES, lines)
            if merged and first <= merged[-1][1] + 3:
                merged[-1][1] = max(merged[-1][1], last)
            else:
                merged.append([first, last])
        return merged

    def spelling(self, term: Term) -> str:
        """The term as this file has it: a whole word rather than a stem."""
        at = self.found[term][0]
        form = next(each for each in (term.word.encode(), *term.forms) if self._lower.startswith(each, at))
        if term.is_name or form == term.word.encode():
            return term.word
        return self._lower[at : end_of_word(self._text[: at + _LONGEST_WORD], at + len(form))].decode(errors="ignore")

    def _definitions(self) -> list[tuple[float, int, bytes]]:
        """Those whose names hold terms, best first: the score, the offset and the name."""
        scored = []
        for start, lower in source.definitions(self._lower) if self.found else ():
            name, score, covered = self._text[start : start + len(lower)], 0.0, 0
            for term in self.found:
                if term.is_name:
                    if lower == term.forms[0]:
                        score += self._weights[term] * (4 if name == term.word.encode() else 2)
                elif any(map(lower.__contains__, term.forms)) and places(term, name, lower, 1):
                    score, covered = score + self._weights[term], covered + len(term.word)
            if score:
                scored.append((score * (0.6 + 0.6 * min(covered / len(name), 1)), start, name))
        return sorted(scored, key=lambda each: -each[0])

    def _best_passages(self) -> list[tuple[float, int, int]]:
        """The short stretches with most of the terms, best first: the score, and the first and last term's offsets."""
        weights = [self._weights[term] for term in self.found]
        hits = sorted((at, index) for index, found in enumerate(self.found.values()) for at in found)
        inside: Counter[int] = Counter()
        stretches, first, score = [], 0, 0.0
        for at, index in hits:
            score += 0 if inside[index] else weights[index]
            inside[index] += 1
            while hits[first][0] < at - _PASSAGE_BYTES:
                inside[left := hits[first][1]] -= 1
                score -= 0 if inside[left] else weights[left]
                first += 1
            stretches.append((round(score, 6), hits[first][0], at))
        best: list[tuple[float, int, int]] = []
        while stretches and len(best) < _MOST_RANGES:
            best.append(top := max(stretches, key=lambda stretch: stretch[0]))
            stretches = [each for each in stretches if each[1] > top[2] or each[2] < top[1]]
        return best

    def _phrases(self) -> float:
        """Neighbours in the question that are neighbours here."""
        score = 0.0
        for one, two in pairwise(term for term in self._weights if term.is_word):
            if one in self.found and two in self.found:
                after, size = set(self.found[two]), len(one.forms[0])
                if any(not after.isdisjoint(range(at + size, at + size + 6)) for at in self.found[one]):
                    score += 0.25 * (self._weights[one] + self._weights[two])
        return score

    def _end_of_definition(self, at: int) -> int:
        """Where the indentation returns to that of its first line, within 40 lines."""
        end = self._text.rfind(b"\n", 0, at)
        first, *rest = self._text[end + 1 : end + 8000].split(b"\n")[:40]
        depth = len(first) - len(first.lstrip())
        last = end = end + 1 + len(first)
        for line in rest:
            end += 1 + len(line)
            if code := line.lstrip():
                if len(line) - len(code) <= depth and code[:1] not in b"{})]":
                    break
                last = end
        return last
