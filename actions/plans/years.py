"""Moves earlier years out of archive/_index.md, into a _index-YYYY.md each."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from forge.actions.plans.templates import TEMPLATES, Templates
from forge.plans.markdown import Document
from forge.plans.wording import language_of

INDEX = "_index.md"


def split_index(text: str, year: str, read: Callable[[str], str | None]) -> dict[str, str]:
    """The files by name, the index last: written in that order, no entry is ever in neither.

    Only an index that says it is for the current year is split.
    """
    document, templates = Document(text), TEMPLATES[language_of([text])]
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
        start = kept if kept.strip() else f"{templates.archive_index.splitlines()[0]} {each}\n"
        files[name] = _joined(Document(start), head, rows[each], months[each])
    if links := " | ".join(f"[{each}]({name})" for each, name in earlier.items() if name not in text):
        _link(document, heading, links, templates)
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


def _link(document: Document, heading: int, links: str, templates: Templates) -> None:
    for index, found in document.find(rf"(>\s*{templates.earlier_years}\s*[:：])\s*(?:暂无|无)?(.*)"):
        document.replace(index, f"{found[1]} {links}" + (found[2] and f" | {found[2]}"))
        return
    document.add_before(heading, f"> {templates.earlier_years}: {links}", "")
