"""An archived package's entries in archive/_index.md and CHANGELOG.md. Nothing else in them changes."""

import re
from typing import NamedTuple
from urllib.parse import quote

from forge.actions.plans.templates import TEMPLATES
from forge.plans.folders import created_at, slug_of
from forge.plans.markdown import Document, escaped, one_line, table_row
from forge.plans.wording import language_of

VERSION_HEADING = r"##\s+\[?v?(\d+\.\d+\.\d+[^\]\s]*)"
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


class Archived(NamedTuple):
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


def with_index_entry(text: str, entry: Archived) -> str:
    """An entry that an interrupted archive left is not doubled."""
    templates = TEMPLATES[language_of([text], entry.language)]
    document = Document(text if text.strip() else templates.archive_index)
    stamp, slug = entry.name[:12], slug_of(entry.name)
    decisions = ", ".join(name for name, _ in entry.decisions)
    values = [stamp, slug, entry.type, entry.module, decisions, templates.outcomes[entry.outcome]]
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


def with_changelog_entry(text: str, entry: Archived, version: str, category: str, date: str) -> str:
    templates = TEMPLATES[language_of([text], entry.language)]
    document = Document(text if text.strip() else templates.changelog)
    if any(entry.link("archive") in line for line in document.lines):
        return document.text()
    heading, outcome = f"### {templates.categories[category]}", templates.outcomes[entry.outcome]
    lines = [
        f"- **[{escaped(entry.module or slug_of(entry.name))}]**: {escaped(entry.summary)}"
        + ("" if entry.outcome == "completed" else f" ({outcome})"),
        f"  - {templates.plan}: {entry.link('archive')}",
        *(f"  - {templates.decision}: {name}({one_line(title)})" for name, title in entry.decisions),
        *([f"  - {templates.overview}"] if entry.type == "overview" else []),
    ]
    release = next((index for index, found in document.find(VERSION_HEADING) if found[1] == version), None)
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


def release_with(changelog: str, entry: Archived) -> str:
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
