"""Puts one table into TOML text, or takes it out, and leaves the other lines as they are."""

import re
import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

import tomlkit
from tomlkit.items import InlineTable

_STRING = r'"""(?:\\.|[^\\])*?"{3,5}' + r"|'{3}.*?'{3,5}" + r'|"(?:\\.|[^"\\])*"' + r"|'[^']*'"
_TOKEN = re.compile(_STRING + r"|#[^\r\n]*|[\[\]{}\n]", re.S)


class _Statement(NamedTuple):
    """A header, a key with its value, or a line with neither."""

    text: str
    comments: list[str]
    path: tuple[str, ...]  # from the root, as far down as it names a single key; empty for a line with neither

    @property
    def is_header(self) -> bool:
        return self.text.lstrip().startswith("[")


def put(text: str, parent: str, name: str, table: dict[str, Any] | None) -> str:
    """Set `parent.name`, or with None remove it. Raises ValueError rather than change any other value."""
    newline = "\r\n" if "\r\n" in text else "\n"
    is_open = bool(text) and not text.endswith("\n")
    statements = list(_statements(text + newline * is_open))
    if inline := next((each for each in statements if _is_inline(each, parent)), None):
        lines = [_put_inline(each.text, parent, name, table) if each is inline else each.text for each in statements]
    else:
        block = tomlkit.dumps({parent: {name: table}}).replace("\n", newline) if table else ""
        lines = _put_block(statements, (parent, name), block, newline)
    edited = "".join(lines).removesuffix(newline * is_open)
    if _others(edited, parent, name) != _others(text, parent, name) or (
        tomllib.loads(edited).get(parent, {}).get(name) != table
    ):
        raise ValueError(f"`{parent}.{name}` cannot be edited without changing other settings")
    return edited


def _put_block(statements: list[_Statement], path: tuple[str, str], block: str, newline: str) -> list[str]:
    """The block takes the place of the old table's header, or else goes last, where no key can fall under it."""
    lines: list[str] = []
    for statement in statements:
        if statement.path[:2] != path:
            lines.append(statement.text)
            continue
        if statement.is_header and block:
            lines.append(block)
            block = ""
        elif statement.is_header and lines and not lines[-1].strip():
            lines.pop()
        lines += [comment + newline for comment in statement.comments]
    return [*lines, newline * bool(lines and block), block]


def _is_inline(statement: _Statement, parent: str) -> bool:
    """Whether this is `parent = {…}`, which no later header may add to."""
    return statement.path[:1] == (parent,) and isinstance(tomlkit.parse(statement.text).get(parent), InlineTable)


def _put_inline(line: str, parent: str, name: str, table: dict[str, Any] | None) -> str:
    document: Any = tomlkit.parse(line)
    if table is None:
        del document[parent][name]
    else:
        document[parent][name] = table
    return tomlkit.dumps(document)


def _statements(text: str) -> Iterator[_Statement]:
    start = depth = 0
    comments: list[str] = []
    table: tuple[str, ...] = ()
    for token in _TOKEN.finditer(text):
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if token[0].startswith("#"):
            comments.append(token[0])
        elif token[0] == "\n" and not depth:
            written = text[start : token.end()]
            statement = _Statement(written, comments, _keys(tomllib.loads(written)))
            if statement.is_header:
                table = statement.path
            elif statement.path:
                statement = statement._replace(path=table + statement.path)
            yield statement
            start, comments = token.end(), []


def _keys(value: Any) -> tuple[str, ...]:
    if not isinstance(value, dict) or len(value) != 1:
        return ()
    ((key, below),) = value.items()
    return (key, *_keys(below))


def _others(text: str, parent: str, name: str) -> dict[str, Any]:
    values = tomllib.loads(text, parse_float=str)  # As a float, nan would differ from itself.
    values.setdefault(parent, {}).pop(name, None)
    return values
