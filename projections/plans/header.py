"""What a tasks.md says about its own progress. Real files say it in up to five places."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from forge.projections.plans.sheet import Sheet, cells
from forge.projections.plans.wording import Wording, is_garbled, is_headed

BEGIN, END = "<!-- LIVE_STATUS_BEGIN -->", "<!-- LIVE_STATUS_END -->"
_STATUS_LINE = r"\s*+(?:状态|status|state|\?\?)\s*[:：]\s*+(\w*+)[^|]*+\|[^\d|]*+(\d{1,9})\s*/\s*(\d{1,9})"
_DAMAGED_LINE = r"\s*+(?:状态|status|state)\s*[:：]"
_CURRENT_LINE = r"\s*+(?:当前|current|\?\?)\s*[:：](.*)"
_STAMP = r">\s*\*\*(?:@?status|状态)(?:[:：]\*\*|\*\*[:：])\s*(\w*)"
_TOTALS = ("completed", "failed", "skipped", "total")
_EARLY = {"total": "总任务|total tasks", "completed": "已完成|completed", "percent": "完成率|completion"}
_JSON_FIELD = re.compile(r'("(\w++)"\s*+:\s*+)("(?:[^"\\]|\\.)*+"|[\d.]++|null)')


class Claim(NamedTuple):
    line: int
    counts: dict[str, int]


class Header:
    def __init__(self, sheet: Sheet, first_task: int) -> None:
        self._sheet, self._top = sheet, range(first_task)
        self._begin = sheet.first(r"\s*<!--\s*LIVE_STATUS_BEGIN\s*-->")
        self._end = sheet.first(r"\s*<!--\s*LIVE_STATUS_END\s*-->")
        block, closed = self._top, False
        if self._begin is not None and self._end is not None:
            block, closed = range(self._begin + 1, self._end), True
        elif (marker := self._end if self._begin is None else self._begin) is not None:
            block, closed = range(max(marker - 3, 0), min(marker + 4, len(sheet.lines))), True
        self._live = next(sheet.find(_STATUS_LINE, block), None)
        self._status_at = self._live[0] if self._live else sheet.first(_DAMAGED_LINE, block if closed else ())
        others = (index for index in block if index != self._status_at and (closed or self._live))
        self._current = next(sheet.find(_CURRENT_LINE, others), None)
        self._json = list(self._json_lines())

    @property
    def has_live_status(self) -> bool:
        return bool(self._live or self._json or self._begin is not None or self._end is not None)

    @property
    def state(self) -> str:
        return (self._live[1][1] if self._live else self._json_value("status")).lower()

    @property
    def current(self) -> str:
        return (self._current[1][1] if self._current else self._json_value("current")).strip()

    def claims(self) -> Iterator[Claim]:
        if self._live:
            yield Claim(self._live[0], {"completed": int(self._live[1][2]), "total": int(self._live[1][3])})
        if self._json:
            values = {key: self._json_value(key) for key in (*_TOTALS, "pending")}
            yield Claim(self._json[0], {key: int(text) for key, text in values.items() if _is_count(text)})
        for index, values_given in self._totals_rows():
            yield Claim(index, dict(zip(_TOTALS, map(int, values_given), strict=True)))
        if early := {key: found for key, found in self._early_lines() if key != "percent"}:
            yield Claim(early["total"][0], {key: int(found[2]) for key, (_, found) in early.items()})

    def rewrite(self, facts: dict[str, Any], words: Wording) -> None:
        """Bring every place that the file has into line with the facts."""
        sheet = self._sheet
        self._rewrite_live(facts, words)
        for index in self._json:
            sheet.replace(index, with_json_facts(sheet.lines[index], facts))
        for index, values in self._totals_rows():
            if [int(value) for value in values] != [facts[key] for key in _TOTALS]:
                padded = (f" {facts[key]} ".ljust(len(old)) for key, old in zip(_TOTALS, values, strict=True))
                sheet.replace(index, f"|{'|'.join(padded)}|")
        for key, (index, found) in self._early_lines():
            sheet.replace(index, f"{found[1]}{facts[key]}{found[3]}")
        for index, found in sheet.find(r"(\s*@status\s*[:：]\s*)\w+(.*)", self._top):
            sheet.replace(index, f"{found[1]}{facts['status']}{found[2]}")
        for index, found in sheet.find(_STAMP, self._top):
            if found[1] != facts["status"]:
                sheet.replace(index, _stamp_line(facts["status"], facts["updated_at"]))

    def add_live_status(self, facts: dict[str, Any], words: Wording) -> None:
        self._below_title(BEGIN, *_live_lines(facts, words), END)

    def stamp(self, outcome: str, moment: str) -> None:
        """Say under the title how an archived package ended."""
        if (index := self._sheet.first(_STAMP, self._top)) is None:
            self._below_title(_stamp_line(outcome, moment))
        else:
            self._sheet.replace(index, _stamp_line(outcome, moment))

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
                if line.startswith(("{", '"')):
                    yield index

    def _json_value(self, key: str) -> str:
        for index in self._json:
            for _, name, value in _JSON_FIELD.findall(self._sheet.lines[index]):
                if name == key and value != "null":
                    return str(value).strip('"').replace('\\"', '"').replace("\\\\", "\\")
        return ""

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


def with_json_facts(text: str, facts: dict[str, Any]) -> str:
    """Sets the values of the keys that the text has, and keeps its layout."""
    return _JSON_FIELD.sub(
        lambda field: field[1] + json.dumps(facts[field[2]], ensure_ascii=False) if field[2] in facts else field[0],
        text,
    )


def _live_lines(facts: dict[str, Any], words: Wording) -> tuple[str, str]:
    return words.status_line.format(**facts), f"{words.current}: {facts['current']}"


def _stamp_line(status: str, moment: str) -> str:
    return f"> **@status:** {status} | {moment[:16]}"


def _is_count(text: str) -> bool:
    return text.strip().isdecimal() and len(text.strip()) < 10
