"""What a tasks.md says about its own progress. Real files say it in up to five places, two of them JSON."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from forge.plans.markdown import Document, cells, one_line
from forge.plans.wording import Wording, is_garbled, is_headed

BEGIN, END = "<!-- LIVE_STATUS_BEGIN -->", "<!-- LIVE_STATUS_END -->"
_DAMAGED_LINE = r"\s*+(?:状态|status|state)\s*[:：]"
_STATUS_LINE = r"\s*+(?:状态|status|state|\?\?)\s*[:：]\s*+(\w*+)[^|]*+\|[^\d|]*+(\d{1,9})\s*/\s*(\d{1,9})"
_LABELLED = r"(?=[^|]*+\|\s*+(?:进度|progress|\?\?))"
_OWN_FIELD = re.compile(r"\s*+(?:进度|progress|更新|updated|\?\?|$)|\D*+\d++\s*+/\s*+\d", re.I)
_CURRENT_LINE = r"\s*+(?:当前|current|\?\?)\s*[:：](.*)"
_STAMP = r">\s*\*\*(?:@?status|状态)(?:[:：]\*\*|\*\*[:：])\s*"
_STATES = r"(pending|in[-_ ]progress|running|paused|completed|failed|skipped|partial)\b"
_TOTALS = ("completed", "failed", "skipped", "total")
_EARLY = {"total": "总任务|total tasks", "completed": "已完成|completed", "percent": "完成率|completion"}
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_JSON_TOKEN = re.compile(rf'"(?P<key>\w++)"\s*+:\s*+(?P<value>{_STRING}|-?\d[\d.eE+-]*+|null)|{_STRING}?|[{{}}]')


class Facts(NamedTuple):
    """What a header is to say."""

    counts: dict[str, int]  # of each status, with `total` and `percent`
    state: str
    current: str
    updated_at: str

    @property
    def status(self) -> str:
        return "in_progress" if self.state in ("running", "paused") else self.state

    def values(self) -> dict[str, int | str]:
        texts = {"state": self.state, "status": self.status, "current": self.current, "updated_at": self.updated_at}
        return {**self.counts, **texts}


class Claim(NamedTuple):
    line: int | None  # None in .status.json
    counts: dict[str, int]


class Header:
    def __init__(self, document: Document, first_task: int, status_file: str) -> None:
        self._document, self._top = document, range(first_task)
        self._begin = document.first(r"\s*<!--\s*LIVE_STATUS_BEGIN\s*-->")
        self._end = document.first(r"\s*<!--\s*LIVE_STATUS_END\s*-->")
        block, closed = self._top, False
        if self._begin is not None and self._end is not None:
            block, closed = range(self._begin + 1, self._end), True
        elif (marker := self._end if self._begin is None else self._begin) is not None:
            block, closed = range(max(marker - 3, 0), min(marker + 4, len(document.lines))), True
        # Without the markers, only their labels and places tell these lines from someone's prose.
        self._live = next(document.find(_STATUS_LINE if closed else _LABELLED + _STATUS_LINE, block), None)
        self._status_at = self._live[0] if self._live else document.first(_DAMAGED_LINE, block if closed else ())
        others = block if closed else range(self._live[0] + 1, len(document.lines))[:1] if self._live else ()
        self._current = next(document.find(_CURRENT_LINE, (each for each in others if each != self._status_at)), None)
        self._json = list(self._json_lines())
        self._json_text = "\n".join(document.lines[index] for index in self._json)
        self._inside, self._beside = _json_values(self._json_text), _json_values(status_file)

    @property
    def has_live_status(self) -> bool:
        return bool(self._live or self._json or self._beside or self._begin is not None or self._end is not None)

    @property
    def state(self) -> str:
        return (self._live[1][1] if self._live else self._json_value("status")).lower()

    @property
    def current(self) -> str:
        return (self._current[1][1] if self._current else self._json_value("current")).strip()

    def claims(self) -> Iterator[Claim]:
        if self._live:
            yield Claim(self._live[0], {"completed": int(self._live[1][2]), "total": int(self._live[1][3])})
        for line, values in ((next(iter(self._json), None), self._inside), (None, self._beside)):
            yield Claim(
                line, {key: int(values[key]) for key in (*_TOTALS, "pending") if _is_count(values.get(key, ""))}
            )
        for index, values_given in self._totals_rows():
            yield Claim(index, dict(zip(_TOTALS, map(int, values_given), strict=True)))
        if early := {key: found for key, found in self._early_lines() if key != "percent"}:
            yield Claim(early["total"][0], {key: int(found[2]) for key, (_, found) in early.items()})

    def rewrite(self, facts: Facts, words: Wording) -> None:
        """Bring every place that the file has into line with the facts."""
        document = self._document
        self._rewrite_live(facts, words)
        for index, line in zip(self._json, json_with(self._json_text, facts).split("\n"), strict=False):
            document.replace(index, line)
        for index, values in self._totals_rows():
            if [int(value) for value in values] != [facts.counts[key] for key in _TOTALS]:
                padded = (f" {facts.counts[key]} ".ljust(len(old)) for key, old in zip(_TOTALS, values, strict=True))
                document.replace(index, f"|{'|'.join(padded)}|")
        for key, (index, found) in self._early_lines():
            document.replace(index, f"{found[1]}{facts.counts[key]}{found[3]}")
        for index, found in document.find(rf"(\s*@status\s*[:：]\s*)(?:{_STATES}|\w+)(.*)", self._top):
            document.replace(index, f"{found[1]}{facts.status}{found[3]}")
        for index, found in document.find(rf"({_STAMP}){_STATES}(\s*\|\s*\d[\d: -]*\d)?(.*)", self._top):
            if found[2] != facts.status:
                at = f" | {facts.updated_at[:16]}" if found[3] else ""
                document.replace(index, f"{found[1]}{facts.status}{at}{found[4]}")

    def add_live_status(self, facts: Facts, words: Wording) -> None:
        self._below_title(BEGIN, *_live_lines(facts, words), END)

    def stamp(self, outcome: str, at: str) -> None:
        """Say under the title how an archived package ended."""
        line = f"> **@status:** {outcome} | {at[:16]}"
        if (index := self._document.first(_STAMP, self._top)) is None:
            self._below_title(line)
        else:
            self._document.replace(index, line)

    def _below_title(self, *lines: str) -> None:
        title = self._document.first(r"#\s", self._top)
        if title is None:
            self._document.add_before(0, *lines, "")
        else:
            crowded = "".join(self._document.lines[title + 1 : title + 2]).strip()
            self._document.add_after(title, "", *lines, *([""] if crowded else []))

    def _rewrite_live(self, facts: Facts, words: Wording) -> None:
        document, (status, current) = self._document, _live_lines(facts, words)
        places = [at for at in (self._status_at, self._current and self._current[0]) if at is not None]
        markers = [at for at in (self._begin, self._end) if at is not None]
        if self._end is not None and self._begin is None:
            document.add_before(min(places + markers), BEGIN)
        if self._status_at is not None:
            others = [each for each in document.lines[self._status_at].split("|")[1:] if not _OWN_FIELD.match(each)]
            status = " | ".join([status, *map(str.strip, others)])
            document.replace(self._status_at, status, *([] if self._current else [current]))
        elif self._current:
            document.add_before(self._current[0], status)
        elif self._begin is not None and not self._json:
            document.add_after(self._begin, status, current)
        elif self._end is not None and not self._json:
            document.add_before(self._end, status, current)
        if self._current:
            document.replace(self._current[0], current)
        if self._begin is not None and self._end is None:
            document.add_after(max(places + markers), END)

    def _json_lines(self) -> Iterator[int]:
        heading = self._document.first(r"#+\s*LIVE_STATUS")
        if (start := self._begin if heading is None else heading) is not None:
            for index in range(start + 1, len(self._document.lines)):
                line = self._document.lines[index].lstrip()
                if line.startswith(("#", "-", "*", "[", END)):
                    return
                if line.startswith(("{", '"', "}")):
                    yield index

    def _json_value(self, key: str) -> str:
        return one_line((self._inside or self._beside).get(key, ""))

    def _totals_rows(self) -> Iterator[tuple[int, list[str]]]:
        for table in self._document.tables:
            if len(table.rows) == 1 and (is_headed(table.headings, "totals") or is_garbled(table.headings)):
                values = cells(self._document.lines[table.rows[0]])
                if len(values) == len(_TOTALS) and all(map(_is_count, values)):
                    yield table.rows[0], values
                    return

    def _early_lines(self) -> list[tuple[str, tuple[int, re.Match[str]]]]:
        patterns = {
            key: rf"(\s*+(?:{labels})\s*[:：]\s*)(\d{{1,9}})(?:\.\d+)?(%?\s*)$" for key, labels in _EARLY.items()
        }
        found = {
            key: hit for key, each in patterns.items() if (hit := next(self._document.find(each, self._top), None))
        }
        return list(found.items()) if "total" in found else []


def _live_lines(facts: Facts, words: Wording) -> tuple[str, str]:
    return words.status_line.format(**facts.values()), f"{words.current}: {facts.current}"


def _is_count(text: str) -> bool:
    return text.strip().isdecimal() and len(text.strip()) < 10


def _json_values(text: str) -> dict[str, str]:
    values = {}
    for field in _json_fields(text):
        with suppress(ValueError):
            if (value := json.loads(field["value"])) is not None:
                values[field["key"]] = str(value)
    return values


def json_with(text: str, facts: Facts) -> str:
    """Sets the values of the keys that the text has. It is edited as text, to keep its layout."""
    values = facts.values() | ({"status": "paused"} if facts.state == "paused" else {})  # No other field says so.
    parts, done = [], 0
    for field in _json_fields(text):
        if field["key"] in values:
            parts += [text[done : field.start("value")], json.dumps(values[field["key"]], ensure_ascii=False)]
            done = field.end()
    return "".join(parts) + text[done:]


def _json_fields(text: str) -> Iterator[re.Match[str]]:
    """Those of the outermost object. A `status` further in is about something else."""
    depth = 0
    for token in _JSON_TOKEN.finditer(text):
        depth += (token[0] == "{") - (token[0] == "}")
        if token["key"] and depth == 1:
            yield token
