"""Reads a workflow's YAML files into one document, and remembers where each value was written."""

import os
import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml

from forge.actions.workflows.checkers.values import plain

MAX_BYTES, MAX_FILES, MAX_VALUES, MAX_DEPTH = 4 * 1024 * 1024, 100, 200_000, 100
Path = tuple[str | int, ...]
_FROM_ENVIRONMENT = re.compile(r"\$\([ \t]*(\w+)[ \t]*:([^)\n]{0,2000})\)")
_NEGATED = re.compile(r"(?:not[ \t]+|-)(yes|no|true|false|on|off)$", re.I)
# Read as they are written: `1.10` is not `1.1`, and `true` is a program.
_VERBATIM = frozenset({"cmd", "pre_cmds", "post_cmds", "plan", "plan_task"})
_TAG = "tag:yaml.org,2002:"


class Problem(NamedTuple):
    file: str
    line: int
    column: int
    message: str
    where: str = ""
    severity: str = "error"

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}: {self.where}{': ' * bool(self.where)}{self.message}"


class Unreadable(Exception):
    """Its argument is a Problem."""


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    repeated: list[yaml.Node]

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        named = [(key, value) for key, value in node.value if isinstance(key, yaml.ScalarNode)]
        first = {key.value: key for key, _ in reversed(named)}
        for key, value in named:
            if first[key.value] is not key and key.value != "<<":
                self.repeated.append(key)
            if key.value in _VERBATIM or (key.value == "arguments" and "cmd" in first):
                for each in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if each.tag in (f"{_TAG}int", f"{_TAG}float", f"{_TAG}bool", "!negated"):
                        each.tag = f"{_TAG}str"
        mapping: dict[Hashable, Any] = super().construct_mapping(node, deep)
        return mapping


_Loader.add_implicit_resolver("!negated", _NEGATED, "-nN")
_Loader.add_constructor("!negated", lambda _, node: node.value.lower().endswith(("no", "false", "off")))
for _kind in ("timestamp", "value"):
    _Loader.add_constructor(_TAG + _kind, lambda _, node: node.value)


@dataclass
class Source:
    document: dict[str, Any] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)  # after `$(NAME: default)`
    environment: dict[str, str] = field(default_factory=dict)  # the values that took the place of defaults
    problems: list[Problem] = field(default_factory=list)
    roots: list[tuple[str, yaml.Node]] = field(default_factory=list)  # in the order of merging
    _bytes: int = 0
    _values: int = 0
    _files: int = 0

    def report(self, path: Path, message: str, severity: str = "error") -> None:
        where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")
        # Lists replace each other, so the last file that has the first two steps of the path supplied the value.
        found = [(_descend(root, path), file) for file, root in reversed(self.roots)]
        (_, node), file = max(found, key=lambda each: min(each[0][0], 1 if path[:1] == ("stage",) else len(path)))
        self.problems.append(_at(file, node.start_mark, message)._replace(where=where, severity=severity))

    def read(self, file: str, including: tuple[str, ...] = ()) -> None:
        text = self.texts[file] = _FROM_ENVIRONMENT.sub(self._expanded, self._text_of(file))
        root, document = self._parsed(file, text)
        named = document.pop("include", None) or []
        for index, name in enumerate(named if isinstance(named, list) else [named]):
            mark = _descend(root, ("include", index))[1].start_mark
            if not isinstance(name, str) or "\0" in name:
                raise Unreadable(_at(file, mark, "`include` takes the names of files"))
            target = os.path.realpath(os.path.join(os.path.dirname(file), os.path.expanduser(name)))
            if target in (*including, file):
                raise Unreadable(_at(file, mark, f"including {name} makes a cycle"))
            if not os.path.isfile(target):
                raise Unreadable(_at(file, mark, f"the included file {name} does not exist"))
            self.read(target, (*including, file))
        self.roots.append((file, root))
        _merge(self.document, document)

    def _text_of(self, file: str) -> str:
        try:
            if os.path.exists(file) and not os.path.isfile(file):
                raise OSError(0, "it is not a file")
            with open(file, encoding="utf-8-sig") as stream:
                text = stream.read(MAX_BYTES + 1)
        except (OSError, UnicodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
            raise Unreadable(_at(file, None, f"cannot read the file: {cause}")) from None
        self._bytes, self._files = self._bytes + len(text.encode()), self._files + 1
        if self._bytes > MAX_BYTES or self._files > MAX_FILES:
            raise Unreadable(_at(file, None, f"a workflow may have {MAX_FILES} files, of {MAX_BYTES >> 20} MB in all"))
        return text

    def _expanded(self, found: re.Match[str]) -> str:
        default = found[2].strip()
        if (value := os.environ.get(found[1], default)) != default:
            self.environment[found[1]] = value
        return value

    def _parsed(self, file: str, text: str) -> tuple[yaml.Node, dict[str, Any]]:
        try:
            self._measure(file, text)
            loader = _Loader(text)
            loader.repeated = []
            root = loader.get_single_node()
            if not isinstance(root, yaml.MappingNode):
                raise Unreadable(_at(file, root and root.start_mark, "expected keys such as `mission` and `stage`"))
            document = plain(loader.construct_document(root))
        except yaml.MarkedYAMLError as error:
            cause = ", ".join(filter(None, (error.context, error.problem)))
            raise Unreadable(_at(file, error.problem_mark, f"invalid YAML: {cause}")) from None
        except (yaml.YAMLError, ValueError, KeyError) as error:
            raise Unreadable(_at(file, None, f"invalid YAML: {str(error).splitlines()[0]}")) from None
        self.problems += [_at(file, key.start_mark, f"`{key.value}` is given twice") for key in loader.repeated]
        return root, document

    def _measure(self, file: str, text: str) -> None:
        """Refuse, before anything is built, what is too large or too deep once its aliases are written out."""
        anchored: dict[str | None, tuple[int, int]] = {}
        opened: list[list[Any]] = [[None, 0, 0]]  # the anchor, the count at its start, and the deepest level within
        for event in yaml.parse(text, _Loader):
            if isinstance(event, yaml.CollectionEndEvent):
                anchor, start, deepest = opened.pop()
                anchored[anchor] = (self._values - start, deepest - len(opened) + 1)
                opened[-1][2] = max(opened[-1][2], deepest)
            elif isinstance(event, yaml.CollectionStartEvent):
                anchored[event.anchor] = (MAX_VALUES, 0)  # so that one which holds itself is refused
                opened.append([event.anchor, self._values, len(opened)])
                self._values += 1
            elif isinstance(event, yaml.AliasEvent):
                size, depth = anchored.get(event.anchor, (0, 0))
                self._values += size
                opened[-1][2] = max(opened[-1][2], len(opened) - 1 + depth)
            elif isinstance(event, yaml.ScalarEvent):
                anchored[event.anchor] = (1 + len(event.value) // 100, 0)
                self._values += anchored[event.anchor][0]
            if self._values > MAX_VALUES or opened[-1][2] > MAX_DEPTH:
                limits = f"a workflow may have {MAX_VALUES:,} values, nested {MAX_DEPTH} deep, with aliases written out"
                raise Unreadable(_at(file, event.start_mark, limits))


def _at(file: str, mark: Any, message: str) -> Problem:
    return Problem(file, mark.line + 1 if mark else 1, mark.column + 1 if mark else 1, message)


def _descend(node: yaml.Node, path: Path) -> tuple[int, yaml.Node]:
    """How much of the path the node has, and the key or item at which that ends."""
    marked = node
    for depth, part in enumerate(path):
        if isinstance(node, yaml.MappingNode) and (pairs := [pair for pair in node.value if pair[0].value == part]):
            marked, node = pairs[-1]
        elif isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value):
            marked = node = node.value[part]
        else:
            return depth, marked
    return len(path), marked


def _merge(into: dict[str, Any], other: dict[str, Any]) -> None:
    for key, value in other.items():
        if isinstance(value, dict) and isinstance(into.get(key), dict):
            _merge(into[key], value)
        else:
            into[key] = value
