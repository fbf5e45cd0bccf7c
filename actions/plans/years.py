"""Moves earlier years out of archive/_index.md, into a _index-YYYY.md each."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from forge.actions.plans.templates import TEMPLATES, Templates
from forge.projections.plans.sheet import Sheet
from forge.projections.plans.wording import language_of

INDEX = "_index.md"


def split_index(text: str, year: str, read: Callable[[str], str | None]) -> dict[str, str]:
    """The files by name, the index last: written in that order, no entry is ever in neither.

    Only an index that says it is for the current year is split.
    """
    sheet, templates = Sheet(text), TEMPLATES[language_of([text])]
    heading = sheet.first(r"#+\s.*(当前年份|current year)")
    table = next((table for table in sheet.tables if heading is not None and table.separator > heading), None)
    if heading is None or table is None:
        return {INDEX: text}
    rows, months = defaultdict(list), defaultdict(list)
    for index, found in sheet.find(r"\|\s*([0-9]{4})[0-9]{8}\s*\|", table.rows):
        if found[1] < year:
            rows[found[1]].append(sheet.lines[index])
            sheet.replace(index)
    for its_year, section in _months(sheet):
        if its_year < year:
            months[its_year].append(sheet.lines[section.start : sheet.last_filled(section.stop) + 1])
            for index in section:
                sheet.replace(index)
    files, head = {}, sheet.lines[table.separator - 1 : table.separator + 1]
    earlier = {each: f"_index-{each}.md" for each in sorted({*rows, *months}, reverse=True)}
    for each, name in earlier.items():
        kept = read(name) or ""
        start = kept if kept.strip() else f"{templates.archive_index.splitlines()[0]} {each}\n"
        files[name] = _joined(Sheet(start), head, rows[each], months[each])
    if links := " | ".join(f"[{each}]({name})" for each, name in earlier.items() if name not in text):
        _link(sheet, heading, links, templates)
    return files | {INDEX: sheet.text()}


def _months(sheet: Sheet) -> Iterator[tuple[str, range]]:
    """Each month's year and lines."""
    borders = list(sheet.find(r"###\s*([0-9]{4})-[0-9]{2}\s*$|#{1,3}\s|---"))
    for place, (start, found) in enumerate(borders, 1):
        if found[1]:
            yield found[1], range(start, borders[place][0] if place < len(borders) else len(sheet.lines))


def _joined(sheet: Sheet, head: list[str], rows: list[str], months: list[list[str]]) -> str:
    """A year's file with more entries. Those that an interrupted archive left there are not doubled."""
    there, end = set(sheet.lines), sheet.last_filled()
    rows = [row for row in rows if row not in there]
    if sheet.tables:
        sheet.add_after(sheet.tables[0].separator, *rows)
    elif rows:
        sheet.add_after(end, "", *head, *rows)
    for title, *lines in months:
        if title not in there:
            sheet.add_after(end, "", title, *lines)
        elif not there.issuperset(line for line in lines if line.strip()):
            sheet.add_after(sheet.lines.index(title), *lines)
    return sheet.text()


def _link(sheet: Sheet, heading: int, links: str, templates: Templates) -> None:
    for index, found in sheet.find(rf"(>\s*{templates.earlier_years}\s*[:：])\s*(?:暂无|无)?(.*)"):
        sheet.replace(index, f"{found[1]} {links}" + (found[2] and f" | {found[2]}"))
        return
    sheet.add_before(heading, f"> {templates.earlier_years}: {links}", "")
