"""Reads a workflow's YAML files into one document, and remembers where each value was written."""

import os
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml

from forge.actions.workflows.values import plain

MAX_BYTES, MAX_FILES, MAX_VALUES, MAX_DEPTH = 4 * 1024 * 1024, 100, 200_000, 100
Path = tuple[str | int, ...]
_FROM_ENVIRONMENT = re.compile(r"\$\([ \t]*(\w+)[ \t]*:([^)\n]*)(\)?)")

_TAG = "tag:yaml.org,2002:"
_NEGATED = re.compile(r"(?:not[ \t]+|-)(yes|no|true|false|on|off)$", re.I)
_GUESSED = (f"{_TAG}int", f"{_TAG}float", f"{_TAG}bool", "!negated")
# These and every key are read as they are written: `1.10` is not `1.1`, and `true` is a program.
_VERBATIM = frozenset(
    ("run", "cmd", "pre_cmds", "post_cmds", "plan", "plan_task", "reference_files", "output_files", "required_sections")
)
_LONGEST_NON_TEXT = 100  # Python takes quadratic time over a long number, and then cannot print it.

Pair = tuple[yaml.Node, yaml.Node]


class Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """YAML as workflows use it. Whatever it cannot build is an error that has a place."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.repeated: list[yaml.Node] = []
        self.entries: dict[yaml.Node, dict[str, Pair]] = {}  # of each map, with those that `<<` merged in

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        return f"{_TAG}str" if len(value or "") > _LONGEST_NON_TEXT else super().resolve(kind, value, implicit)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            if node.tag in _GUESSED and len(node.value) > _LONGEST_NON_TEXT:
                raise ValueError
            return super().construct_object(node, deep)
        except (ValueError, LookupError):
            problem = f"this is no valid {node.tag.removeprefix(_TAG)}"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark) from None

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """Called before a map is built, and whenever it is merged into another."""
        if node in self.entries:
            return
        first: dict[str, yaml.Node] = {}
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != f"{_TAG}merge":
                key.tag = f"{_TAG}str"
                if first.setdefault(key.value, key) is not key:
                    self.repeated.append(key)
        super().flatten_mapping(node)
        entries = self.entries[node] = {pair[0].value: pair for pair in node.value if pair[0].id == "scalar"}
        for name in entries.keys() & (_VERBATIM | {"arguments"} if "cmd" in entries else _VERBATIM):
            value = entries[name][1]
            for each in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                if each.tag in _GUESSED:
                    each.tag = f"{_TAG}str"


def _negated(loader: Loader, node: yaml.Node) -> bool:
    return str(loader.construct_scalar(node)).lower().endswith(("no", "false", "off"))


Loader.add_implicit_resolver("!negated", _NEGATED, "-nN")
Loader.add_constructor("!negated", _negated)
for _kind in ("timestamp", "value"):
    Loader.add_constructor(_TAG + _kind, Loader.construct_scalar)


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


@dataclass
class Source:
    document: dict[str, Any] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)  # after `$(NAME: default)`
    environment: dict[str, str] = field(default_factory=dict)  # the values that took the place of defaults
    problems: list[Problem] = field(default_factory=list)
    roots: list[tuple[str, yaml.Node]] = field(default_factory=list)  # in the order of merging
    _entries: dict[yaml.Node, dict[str, Pair]] = field(default_factory=dict)
    _bytes: int = 0
    _values: int = 0
    _files: int = 0

    def report(self, path: Path, message: str, severity: str = "error") -> None:
        where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")
        # Lists replace each other, so the last file that has the first two parts of the path supplied the value.
        found = [(self._descend(root, path), file) for file, root in reversed(self.roots)]
        (_, node), file = max(found, key=lambda each: min(each[0][0], 1 if path[:1] == ("stage",) else len(path)))
        self.problems.append(_at(file, node.start_mark, message)._replace(where=where, severity=severity))

    def read(self, file: str, including: tuple[str, ...] = ()) -> None:
        text = self.texts[file] = _FROM_ENVIRONMENT.sub(lambda found: self._expanded(file, found), self._text_of(file))
        root, document = self._parsed(file, text)
        named = document.pop("include", None) or []
        for index, name in enumerate(named if isinstance(named, list) else [named]):
            mark = self._descend(root, ("include", index))[1].start_mark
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
            with open(file, encoding="utf-8-sig", errors="surrogateescape") as stream:
                text = stream.read(MAX_BYTES + 1)
        except OSError as error:
            raise Unreadable(_at(file, None, f"cannot read the file: {error.strerror}")) from None
        self._files += 1
        return self._counted(file, text)

    def _counted(self, file: str, text: str) -> str:
        self._bytes += len(text.encode(errors="replace"))
        if self._bytes > MAX_BYTES or self._files > MAX_FILES:
            raise Unreadable(_at(file, None, f"a workflow may have {MAX_FILES} files, of {MAX_BYTES >> 20} MB in all"))
        return text

    def _expanded(self, file: str, found: re.Match[str]) -> str:
        name, default, closed = found[1], found[2].strip(), found[3]
        if not closed:  # It is matched all the same, so that a line is scanned once.
            return found[0]
        if (value := os.environ.get(name, default)) != default:
            self.environment[name] = self._counted(file, value)
        return value

    def _parsed(self, file: str, text: str) -> tuple[yaml.Node, dict[str, Any]]:
        if odd := yaml.reader.Reader.NON_PRINTABLE.search(text):
            at = odd.start()
            cause = "this is not UTF-8" if "\udc80" <= odd[0] <= "\udcff" else f"YAML allows no {odd[0]!a}"
            raise Unreadable(Problem(file, text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at), cause))
        try:
            self._measure(file, text)
            loader = Loader(text)
            root = loader.get_single_node()
            document = plain(root and loader.construct_document(root))
        except yaml.MarkedYAMLError as error:
            cause = ", ".join(filter(None, (error.context, error.problem)))
            raise Unreadable(_at(file, error.problem_mark, f"invalid YAML: {cause}")) from None
        if not isinstance(document, dict):
            raise Unreadable(_at(file, root and root.start_mark, "expected keys such as `mission` and `stage`"))
        self._entries |= loader.entries
        self.problems += [_at(file, key.start_mark, f"`{key.value}` is given twice") for key in loader.repeated]
        return root, document

    def _descend(self, node: yaml.Node, path: Path) -> tuple[int, yaml.Node]:
        """How much of the path the node has, and the key or item at which that ends."""
        marked = node
        for depth, part in enumerate(path):
            if isinstance(part, str) and part in self._entries.get(node, ()):
                marked, node = self._entries[node][part]
            elif isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value):
                marked = node = node.value[part]
            else:
                return depth, marked
        return len(path), marked

    def _measure(self, file: str, text: str) -> None:
        """Refuse, before anything is built, what is too large or too deep once its aliases are written out."""
        anchored: dict[str | None, tuple[int, int]] = {}
        opened: list[list[Any]] = [[None, 0, 0]]  # the anchor, the count at its start, and the deepest level within
        for event in yaml.parse(text, Loader):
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


def _merge(into: dict[str, Any], other: dict[str, Any]) -> None:
    for key, value in other.items():
        if isinstance(value, dict) and isinstance(into.get(key), dict):
            _merge(into[key], value)
        else:
            into[key] = value
