"""An archived package's entries in archive/_index.md and CHANGELOG.md. Nothing else in them changes."""

import json
import os
import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote

from forge.actions import runner
from forge.config.errors import ForgeError
from forge.plans.folders import created_at, slug_of
from forge.plans.markdown import Document, escaped, one_line, table_row
from forge.plans.package import read_text
from forge.plans.wording import WORDING, Wording, language_of

INDEX = "_index.md"
VERSION = re.compile(r"v?(\d{1,9}\.\d{1,9}\.\d{1,9}[\w.+-]{0,60})")
_MANIFESTS = (
    ("package.json", "version"),
    ("pyproject.toml", "project.version"),
    ("pyproject.toml", "tool.poetry.version"),
    ("Cargo.toml", "package.version"),
    ("composer.json", "version"),
)
_VERSION_HEADING = r"##\s+\[?v?(\d+\.\d+\.\d+[^\]\s]*)"
_LINK_TARGET = r"\[[^\]]++\]:\s"  # Such lines end a changelog.
# The index's six columns, by the words in their headings.
_COLUMNS = (
    "时间|日期|time|date",
    "名称|功能|name|feature",
    "类型|type",
    "模块|module",
    "决策|decision",
    "结果|状态|result|status",
)


class Entry(NamedTuple):
    name: str
    summary: str
    type: str
    outcome: str
    module: str
    decisions: list[tuple[str, str]]
    language: str

    @property
    def month(self) -> str:
        return (created_at(self.name) or "")[:7]

    def link(self, archive: str) -> str:
        folder = re.sub(r"[^\w.-]", lambda found: quote(found[0]), self.name)
        return f"[{escaped(self.name)}]({archive}/{self.month}/{folder}/)"


def with_index_entry(text: str, entry: Entry) -> str:
    """An entry that an interrupted archive left is not doubled."""
    wording = WORDING[language_of([text], entry.language)]
    document = Document(text if text.strip() else wording.archive_index)
    stamp, slug = entry.name[:12], slug_of(entry.name)
    decisions = ", ".join(name for name, _ in entry.decisions)
    values = [stamp, slug, entry.type, entry.module, decisions, wording.outcomes[entry.outcome]]
    table = next((table for table in document.tables if len(table.headings) == 6 or _is_known(table.headings)), None)
    row = table_row(_in_columns(table.headings, values) if table and _is_known(table.headings) else values)
    bullet = f"- {entry.link('.')} - {escaped(entry.summary)}"

    bare_row, bare_bullet = document.first(r"\|\s*\d{12}\s*\|"), document.first(r"[-*]\s.*\d{12}_")
    if (earlier := document.first(rf"\|\s*{stamp}\s*\|\s*{re.escape(escaped(slug))}\s*\|")) is not None:
        document.replace(earlier, row)
    elif table:
        document.add_after(table.separator, row)
    elif bare_row is not None:
        document.add_before(bare_row, row)

    if any(entry.link(".") in line for line in document.lines):
        return document.text()
    months = document.first(r"##\s*(按月归档|by month)")
    if (month := document.first(rf"#+\s*{entry.month}\s*$")) is not None:
        _add_under(document, month, bullet)
    elif months is not None:
        document.add_after(_place_of_month(document, months, entry.month), "", f"### {entry.month}", "", bullet)
    elif not table and bare_row is None:
        if bare_bullet is None:
            document.add_after(document.last_filled(), "", bullet)
        else:
            document.add_before(bare_bullet, bullet)
    return document.text()


def with_changelog_entry(text: str, entry: Entry, version: str, category: str, date: str) -> str:
    wording = WORDING[language_of([text], entry.language)]
    document = Document(text if text.strip() else wording.changelog)
    if any(entry.link("archive") in line for line in document.lines):
        return document.text()
    heading, outcome = f"### {wording.categories[category]}", wording.outcomes[entry.outcome]
    lines = [
        f"- **[{escaped(entry.module or slug_of(entry.name))}]**: {escaped(entry.summary)}"
        + ("" if entry.outcome == "completed" else f" ({outcome})"),
        f"  - {wording.plan}: {entry.link('archive')}",
        *(f"  - {wording.decision}: {name}({one_line(title)})" for name, title in entry.decisions),
        *([f"  - {wording.overview}"] if entry.type == "overview" else []),
    ]
    release = next((index for index, found in document.find(_VERSION_HEADING) if found[1] == version), None)
    if release is None:
        before = document.last_filled(document.first(rf"##\s.*\d|{_LINK_TARGET}"))
        document.add_after(before, "", f"## [{version}] - {date}", "", heading, *lines)
        return document.text()
    ends = (index for index, _ in document.find(rf"##\s|{_LINK_TARGET}") if index > release)
    end = next(ends, len(document.lines))
    if (section := document.first(rf"{heading}\s*$", range(release, end))) is None:
        document.add_after(document.last_filled(end), "", heading, *lines)
    else:
        _add_under(document, section, *lines)
    return document.text()


def release_with(changelog: str, entry: Entry) -> str:
    """The version that has the entry, which may have been written earlier, by hand or by an interrupted archive."""
    document = Document(changelog)
    link = entry.link("archive")
    place = next(index for index, line in enumerate(document.lines) if link in line)
    headings = document.find(r"##\s++\[?v?([^\]\s]+)", range(place, -1, -1))
    return next((found[1] for _, found in headings), "Unreleased")


def _is_known(headings: list[str]) -> bool:
    """Whether the table has columns for a time and a name."""
    return all(re.search(words, " ".join(headings)) for words in _COLUMNS[:2])


def _in_columns(headings: list[str], values: list[str]) -> list[str]:
    pairs = list(zip(_COLUMNS, values, strict=True))
    return [next((value for words, value in pairs if re.search(words, heading)), "") for heading in headings]


def _add_under(document: Document, heading: int, *lines: str) -> None:
    """As the first item of the list below a heading."""
    following = document.first(r"\s*\S", range(heading + 1, len(document.lines)))
    if (
        following is not None
        and document.lines[following].startswith(("-", "*"))
        and document.lines[following][1:2] == " "
    ):
        document.add_before(following, *lines)
    else:
        document.add_after(heading, *lines)


def _place_of_month(document: Document, heading: int, month: str) -> int:
    """The line after which a new month goes, so that the latest stays first."""
    ends = document.find(r"###\s*(\d{4}-\d\d)|##\s|---", range(heading + 1, len(document.lines)))
    return document.last_filled(next((index for index, found in ends if (found[1] or "") < month), None))


def split_index(text: str, year: str, read: Callable[[str], str | None]) -> dict[str, str]:
    """Moves earlier years out of an index that says it is for the current one, into a _index-YYYY.md each.

    Gives the files by name, the index last: written in that order, no entry is ever in neither.
    """
    document, wording = Document(text), WORDING[language_of([text])]
    heading = document.first(r"#+\s.*(当前年份|current year)")
    table = next((table for table in document.tables if heading is not None and table.separator > heading), None)
    if heading is None or table is None:
        return {INDEX: text}
    rows, months = defaultdict(list), defaultdict(list)
    for index, found in document.find(r"\|\s*([0-9]{4})[0-9]{8}\s*\|", table.rows):
        if found[1] < year:
            rows[found[1]].append(document.lines[index])
            document.replace(index)
    for its_year, section in _months(document):
        if its_year < year:
            months[its_year].append(document.lines[section.start : document.last_filled(section.stop) + 1])
            for index in section:
                document.replace(index)
    files, head = {}, document.lines[table.separator - 1 : table.separator + 1]
    earlier = {each: f"_index-{each}.md" for each in sorted({*rows, *months}, reverse=True)}
    for each, name in earlier.items():
        kept = read(name) or ""
        start = kept if kept.strip() else f"{wording.archive_index.splitlines()[0]} {each}\n"
        files[name] = _joined(Document(start), head, rows[each], months[each])
    if links := " | ".join(f"[{each}]({name})" for each, name in earlier.items() if name not in text):
        _link(document, heading, links, wording)
    return files | {INDEX: document.text()}


def _months(document: Document) -> Iterator[tuple[str, range]]:
    """Each month's year and lines."""
    borders = list(document.find(r"###\s*([0-9]{4})-[0-9]{2}\s*$|#{1,3}\s|---"))
    for place, (start, found) in enumerate(borders, 1):
        if found[1]:
            yield found[1], range(start, borders[place][0] if place < len(borders) else len(document.lines))


def _joined(document: Document, head: list[str], rows: list[str], months: list[list[str]]) -> str:
    """A year's file with more entries. Those that an interrupted archive left there are not doubled."""
    there, end = set(document.lines), document.last_filled()
    rows = [row for row in rows if row not in there]
    if document.tables:
        document.add_after(document.tables[0].separator, *rows)
    elif rows:
        document.add_after(end, "", *head, *rows)
    for title, *lines in months:
        if title not in there:
            document.add_after(end, "", title, *lines)
        elif not there.issuperset(line for line in lines if line.strip()):
            document.add_after(document.lines.index(title), *lines)
    return document.text()


def _link(document: Document, heading: int, links: str, wording: Wording) -> None:
    for index, found in document.find(rf"(>\s*{wording.earlier_years}\s*[:：])\s*(?:暂无|无)?(.*)"):
        document.replace(index, f"{found[1]} {links}" + (found[2] and f" | {found[2]}"))
        return
    document.add_before(heading, f"> {wording.earlier_years}: {links}", "")


def version_for(folder: str, changelog: str, category: str) -> str:
    """The manifest's, the latest git tag, the changelog's last entry raised, or 0.1.0."""
    return _from_manifest(folder) or _from_tag(folder) or _raised(changelog, category) or "0.1.0"


def _from_manifest(folder: str) -> str | None:
    for name, keys in _MANIFESTS:
        with suppress(ForgeError, ValueError, KeyError, TypeError, RecursionError):
            text = (read_text(os.path.realpath(os.path.join(folder, name))) or "").removeprefix("\ufeff")
            value = json.loads(text) if name.endswith(".json") else tomllib.loads(text)
            for key in keys.split("."):
                value = value[key]
            if found := VERSION.fullmatch(str(value)):
                return found[1]
    return None


def _from_tag(folder: str) -> str | None:
    ran = runner.run(["git", "describe", "--tags", "--abbrev=0"], runner.Bounds(5), cwd=folder)
    found = VERSION.fullmatch(ran.stdout.decode(errors="replace").strip())
    return found[1] if found else None


def _raised(changelog: str, category: str) -> str | None:
    for _, found in Document(changelog).find(_VERSION_HEADING):
        major, minor, patch = map(int, re.findall(r"\d{1,9}", found[1])[:3])
        return f"{major}.{minor + 1}.0" if category == "added" else f"{major}.{minor}.{patch + 1}"
    return None
