"""An archived package's entries in archive/_index.md and CHANGELOG.md. Nothing else in them changes."""

import re
from typing import NamedTuple
from urllib.parse import quote

from forge.actions.plans.templates import TEMPLATES
from forge.projections.plans.package import created_at, slug_of
from forge.projections.plans.sheet import Sheet, escaped, one_line, table_row
from forge.projections.plans.wording import language_of

VERSION_HEADING = r"##\s+\[?v?(\d+\.\d+\.\d+[^\]\s]*)"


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


def with_index_entry(text: str | None, entry: Archived) -> str:
    """An entry that an interrupted archive left is not doubled."""
    templates = TEMPLATES[language_of([text or ""], entry.language)]
    sheet = Sheet(text if text and text.strip() else templates.archive_index)
    stamp, slug = entry.name[:12], slug_of(entry.name)
    decisions = ", ".join(name for name, _ in entry.decisions)
    row = table_row([stamp, slug, entry.type, entry.module, decisions, templates.outcomes[entry.outcome]])
    bullet = f"- {entry.link('.')} - {escaped(entry.summary)}"

    table = next((table for table in sheet.tables if len(table.headings) == 6), None)
    bare_row, bare_bullet = sheet.first(r"\|\s*\d{12}\s*\|"), sheet.first(r"[-*]\s.*\d{12}_")
    if (earlier := sheet.first(rf"\|\s*{stamp}\s*\|\s*{re.escape(escaped(slug))}\s*\|")) is not None:
        sheet.replace(earlier, row)
    elif table:
        sheet.add_after(table.separator, row)
    elif bare_row is not None:
        sheet.add_before(bare_row, row)

    if any(entry.link(".") in line for line in sheet.lines):
        return sheet.text()
    months = sheet.first(r"##\s*(按月归档|by month)")
    if (month := sheet.first(rf"#+\s*{entry.month}\s*$")) is not None:
        _add_under(sheet, month, bullet)
    elif months is not None:
        sheet.add_after(_place_of_month(sheet, months, entry.month), "", f"### {entry.month}", "", bullet)
    elif not table and bare_row is None:
        if bare_bullet is None:
            sheet.add_after(sheet.last_filled(), "", bullet)
        else:
            sheet.add_before(bare_bullet, bullet)
    return sheet.text()


def with_changelog_entry(text: str | None, entry: Archived, version: str, category: str, date: str) -> str:
    templates = TEMPLATES[language_of([text or ""], entry.language)]
    sheet = Sheet(text if text and text.strip() else templates.changelog)
    if any(entry.link("archive") in line for line in sheet.lines):
        return sheet.text()
    heading, outcome = f"### {templates.categories[category]}", templates.outcomes[entry.outcome]
    lines = [
        f"- **[{escaped(entry.module or slug_of(entry.name))}]**: {escaped(entry.summary)}"
        + ("" if entry.outcome == "completed" else f" ({outcome})"),
        f"  - {templates.plan}: {entry.link('archive')}",
        *(f"  - {templates.decision}: {name}({one_line(title)})" for name, title in entry.decisions),
        *([f"  - {templates.overview}"] if entry.type == "overview" else []),
    ]
    releases = {index: found[1] for index, found in sheet.find(VERSION_HEADING)}
    release = next((index for index, name in releases.items() if name == version), None)
    if release is None:
        before = sheet.last_filled(min(releases, default=None))
        sheet.add_after(before, "", f"## [{version}] - {date}", "", heading, *lines)
        return sheet.text()
    end = sheet.first(r"##\s", (index for index in sheet.prose if index > release)) or len(sheet.lines)
    if (section := sheet.first(rf"{heading}\s*$", range(release, end))) is None:
        sheet.add_after(sheet.last_filled(end), "", heading, *lines)
    else:
        _add_under(sheet, section, *lines)
    return sheet.text()


def _add_under(sheet: Sheet, heading: int, *lines: str) -> None:
    """As the first item of the list below a heading."""
    following = sheet.first(r"\s*\S", range(heading + 1, len(sheet.lines)))
    if following is not None and sheet.lines[following].startswith(("-", "*")) and sheet.lines[following][1:2] == " ":
        sheet.add_before(following, *lines)
    else:
        sheet.add_after(heading, *lines)


def _place_of_month(sheet: Sheet, heading: int, month: str) -> int:
    """The line after which a new month goes, so that the latest stays first."""
    ends = sheet.find(r"###\s*(\d{4}-\d\d)|##\s|---", range(heading + 1, len(sheet.lines)))
    return sheet.last_filled(next((index for index, found in ends if (found[1] or "") < month), None))
