"""Puts one table into TOML text, or takes it out, and leaves the other lines as they are.

tomlkit says which lines are the table's. It does not write the whole file, as it would regroup arrays of tables.
"""

import tomllib
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

import tomlkit
from tomlkit.items import InlineTable


def put(text: str, parent: str, name: str, table: dict[str, Any] | None) -> str:
    """Set `parent.name`, or with None remove it. Raises ValueError rather than change any other value."""
    newline = "\r\n" if "\r\n" in text else "\n"
    is_open = bool(text) and not text.endswith("\n")
    edited = text + newline * is_open
    document: Any = tomlkit.parse(edited)
    if isinstance(servers := document.get(parent), InlineTable):
        written = servers.as_string()
        servers.pop(name, None)
        servers.update({name: table} if table else {})
        edited = edited.replace(written, servers.as_string(), 1)
    else:
        old = list(_lines_of(document, parent, name))
        headed = "".join(old) if old and old[0].lstrip().startswith("[") else ""
        block = _block(headed, parent, name, table).replace("\r\n", "\n").replace("\n", newline) if table else ""
        for lines in old:
            above, _, below = f"\n{edited}".partition(f"\n{lines}")
            replacement = block if headed and lines is old[0] else ""
            # The blank line above a header goes with it.
            spaced = headed and not replacement and above.endswith("\n" + newline[:-1])
            edited = f"{above}\n"[1:].removesuffix(newline if spaced else "") + replacement + below
        if block and not headed:
            # It goes last, since a header anywhere else would take in the dotted keys below it.
            edited += newline * bool(edited) + block
    edited = edited.removesuffix(newline * is_open)
    if tomllib.loads(edited).get(parent, {}).get(name) != table or (
        _others(edited, parent, name) != _others(text, parent, name)
    ):
        raise ValueError(f"`{parent}.{name}` cannot be edited without changing other settings")
    return edited


def _lines_of(document: Any, parent: str, name: str) -> Iterator[str]:
    """Each run of the table's lines, without the comments that follow it, which are about what comes next."""
    before = tomlkit.dumps(document).splitlines(True)
    document.get(parent, {}).pop(name, None)
    after = tomlkit.dumps(document).splitlines(True)
    for change, start, end, _, _ in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        settings = [number for number in range(start, end) if before[number].strip()[:1] not in ("", "#")]
        if change != "equal" and settings:
            yield "".join(before[settings[0] : settings[-1] + 1])


def _block(old: str, parent: str, name: str, table: dict[str, Any]) -> str:
    if not old:
        return tomlkit.dumps({parent: {name: table}})
    document: Any = tomlkit.parse(old)
    entry = document[parent][name]
    entry.update({key: value for key, value in table.items() if entry.get(key) != value})
    return tomlkit.dumps(document)


def _others(text: str, parent: str, name: str) -> dict[str, Any]:
    values = tomllib.loads(text, parse_float=str)  # As a float, nan would differ from itself.
    values.setdefault(parent, {}).pop(name, None)
    return values
