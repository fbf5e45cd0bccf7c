"""What a tasks.md says about its own progress. Real files say it in up to five places."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from forge.projections.plans import json_status
from forge.projections.plans.sheet import Sheet, cells, one_line
from forge.projections.plans.wording import Wording, is_garbled, is_headed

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


class Claim(NamedTuple):
    line: int | None  # None in .status.json
    counts: dict[str, int]


class Header:
    def __init__(self, sheet: Sheet, first_task: int, status_file: str) -> None:
        self._sheet, self._top = sheet, range(first_task)
        self._begin = sheet.first(r"\s*<!--\s*LIVE_STATUS_BEGIN\s*-->")
        self._end = sheet.first(r"\s*<!--\s*LIVE_STATUS_END\s*-->")
        block, closed = self._top, False
        if self._begin is not None and self._end is not None:
            block, closed = range(self._begin + 1, self._end), True
        elif (marker := self._end if self._begin is None else self._begin) is not None:
            block, closed = range(max(marker - 3, 0), min(marker + 4, len(sheet.lines))), True
        # Without the markers, only their labels and places tell these lines from someone's prose.
        self._live = next(sheet.find(_STATUS_LINE if closed else _LABELLED + _STATUS_LINE, block), None)
        self._status_at = self._live[0] if self._live else sheet.first(_DAMAGED_LINE, block if closed else ())
        others = block if closed else range(self._live[0] + 1, len(sheet.lines))[:1] if self._live else ()
        self._current = next(sheet.find(_CURRENT_LINE, (each for each in others if each != self._status_at)), None)
        self._json = list(self._json_lines())
        self._json_text = "\n".join(sheet.lines[index] for index in self._json)
        self._inside, self._beside = json_status.values_in(self._json_text), json_status.values_in(status_file)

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

    def rewrite(self, facts: dict[str, Any], words: Wording) -> None:
        """Bring every place that the file has into line with the facts."""
        sheet = self._sheet
        self._rewrite_live(facts, words)
        for index, line in zip(self._json, json_status.with_facts(self._json_text, facts).split("\n"), strict=False):
            sheet.replace(index, line)
        for index, values in self._totals_rows():
            if [int(value) for value in values] != [facts[key] for key in _TOTALS]:
                padded = (f" {facts[key]} ".ljust(len(old)) for key, old in zip(_TOTALS, values, strict=True))
                sheet.replace(index, f"|{'|'.join(padded)}|")
        for key, (index, found) in self._early_lines():
            sheet.replace(index, f"{found[1]}{facts[key]}{found[3]}")
        for index, found in sheet.find(rf"(\s*@status\s*[:：]\s*)(?:{_STATES}|\w+)(.*)", self._top):
            sheet.replace(index, f"{found[1]}{facts['status']}{found[3]}")
        for index, found in sheet.find(rf"({_STAMP}){_STATES}(\s*\|\s*\d[\d: -]*\d)?(.*)", self._top):
            if found[2] != facts["status"]:
                moment = f" | {facts['updated_at'][:16]}" if found[3] else ""
                sheet.replace(index, f"{found[1]}{facts['status']}{moment}{found[4]}")

    def add_live_status(self, facts: dict[str, Any], words: Wording) -> None:
        self._below_title(BEGIN, *_live_lines(facts, words), END)

    def stamp(self, outcome: str, moment: str) -> None:
        """Say under the title how an archived package ended."""
        line = f"> **@status:** {outcome} | {moment[:16]}"
        if (index := self._sheet.first(_STAMP, self._top)) is None:
            self._below_title(line)
        else:
            self._sheet.replace(index, line)

    def _below_title(self, *lines: str) -> None:
        title = self._sheet.first(r"#\s", self._top)
        if title is None:
            self._sheet.add_before(0, *lines, "")
        else:
            crowded = "".join(self._sheet.lines[title + 1 : title + 2]).strip()
            self._sheet.add_after(title, "", *lines, *([""] if crowded else []))

    def _rewrite_live(self, facts: dict[str, Any], words: Wording) -> None:
        sheet, (status, current) = self._sheet, _live_lines(facts, words)
        places = [at for at in (self._status_at, self._current and self._current[0]) if at is not None]
        markers = [at for at in (self._begin, self._end) if at is not None]
        if self._end is not None and self._begin is None:
            sheet.add_before(min(places + markers), BEGIN)
        if self._status_at is not None:
            others = [each for each in sheet.lines[self._status_at].split("|")[1:] if not _OWN_FIELD.match(each)]
            status = " | ".join([status, *map(str.strip, others)])
            sheet.replace(self._status_at, status, *([] if self._current else [current]))
        elif self._current:
            sheet.add_before(self._current[0], status)
        elif self._begin is not None and not self._json:
            sheet.add_after(self._begin, status, current)
        elif self._end is not None and not self._json:
            sheet.add_before(self._end, status, current)
        if self._current:
            sheet.replace(self._current[0], current)
        if self._begin is not None and self._end is None:
            sheet.add_after(max(places + markers), END)

    def _json_lines(self) -> Iterator[int]:
        heading = self._sheet.first(r"#+\s*LIVE_STATUS")
        if (start := self._begin if heading is None else heading) is not None:
            for index in range(start + 1, len(self._sheet.lines)):
                line = self._sheet.lines[index].lstrip()
                if line.startswith(("#", "-", "*", "[", END)):
                    return
                if line.startswith(("{", '"', "}")):
                    yield index

    def _json_value(self, key: str) -> str:
        return one_line((self._inside or self._beside).get(key, ""))

    def _totals_rows(self) -> Iterator[tuple[int, list[str]]]:
        for table in self._sheet.tables:
            if len(table.rows) == 1 and (is_headed(table.headings, "totals") or is_garbled(table.headings)):
                values = cells(self._sheet.lines[table.rows[0]])
                if len(values) == len(_TOTALS) and all(map(_is_count, values)):
                    yield table.rows[0], values
                    return

    def _early_lines(self) -> list[tuple[str, tuple[int, re.Match[str]]]]:
        patterns = {
            key: rf"(\s*+(?:{labels})\s*[:：]\s*)(\d{{1,9}})(?:\.\d+)?(%?\s*)$" for key, labels in _EARLY.items()
        }
        found = {key: hit for key, each in patterns.items() if (hit := next(self._sheet.find(each, self._top), None))}
        return list(found.items()) if "total" in found else []


def _live_lines(facts: dict[str, Any], words: Wording) -> tuple[str, str]:
    return words.status_line.format(**facts), f"{words.current}: {facts['current']}"


def _is_count(text: str) -> bool:
    return text.strip().isdecimal() and len(text.strip()) < 10
