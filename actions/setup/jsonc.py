"""Edits JSON, with or without comments, and leaves every byte that it need not change."""

import json
import re
from typing import Any

import tree_sitter_json
from tree_sitter import Language, Node, Parser

Path = tuple[str | int, ...]


class Document:
    """Raises ValueError for text that is not one JSON object."""

    def __init__(self, text: str) -> None:
        self._source = text.encode() if text.strip() else b"{}\n"
        indent = re.search(rb'^([ \t]+)"', self._source, re.M)
        self._indent = indent[1].decode() if indent else "  "
        self._newline = "\r\n" if b"\r\n" in self._source else "\n"
        if not isinstance(self.value(), dict):
            raise ValueError("it does not hold a JSON object")

    @property
    def text(self) -> str:
        return self._source.decode()

    def value(self) -> Any:
        blanked, nodes = bytearray(self._source), [self._root()]
        while nodes:
            node = nodes.pop()
            if node.type == "comment":
                blanked[node.start_byte : node.end_byte] = re.sub(rb"[^\n]", b" ", self._bytes(node))
            elif node.type != "string":
                nodes += node.named_children
        return json.loads(blanked)

    def get(self, path: Path, kind: type) -> Any:
        """The value there, or an empty one. Raises if it is of another kind."""
        found = self.value()
        for depth, key in enumerate(path, 1):
            if (found := found.get(key)) is None:
                return kind()
            if not isinstance(found, kind if depth == len(path) else dict):
                raise ValueError(f"`{'.'.join(map(str, path[:depth]))}` holds an unexpected kind of value")
        return found

    def set(self, path: Path, value: Any) -> None:
        """Replace the value there, or add it, with its parents. An index past the end appends."""
        if node := self._find(path):
            self._splice(node.start_byte, node.end_byte, self._dump(value, len(path)))
            return
        *above, key = path
        parent = self._find(tuple(above))
        if parent is None or parent.type == "null":
            self.set(tuple(above), {key: value} if isinstance(key, str) else [value])
            return
        label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
        item = self._line(len(path)) + label + self._dump(value, len(path))
        items, end = _items(parent), parent.children[-2].end_byte
        # A line comment's node takes in the carriage return.
        end -= self._source[:end].endswith(b"\r")
        self._splice(end, end, item + ("" if parent.child_count > 2 else self._line(len(above))))
        if items:
            self._splice(items[-1].end_byte, items[-1].end_byte, ",")

    def delete(self, path: Path) -> None:
        """Remove the value there, and the parents that this leaves empty."""
        node = self._find(path)
        assert node and node.parent
        item = node.parent if node.parent.type == "pair" else node
        assert item.parent
        siblings = item.parent.children
        if len(siblings) == 3:
            if len(path) > 1:
                self.delete(path[:-1])
            else:
                self._splice(siblings[0].end_byte, siblings[2].start_byte, "")
            return
        place = siblings.index(item)
        commas = [each for each in (*siblings[place:], *reversed(siblings[:place])) if each.type == ","]
        start = siblings[place - 1].end_byte
        cuts = [(start - self._source[:start].endswith(b"\r"), item.end_byte)]
        for start, end in sorted(cuts + [(comma.start_byte, comma.end_byte) for comma in commas[:1]], reverse=True):
            self._splice(start, end, "")

    def _root(self) -> Node:
        # The grammar lacks the plus of `1e+21`. Only places are taken from the tree, so a minus can stand in.
        source = self._source.replace(b"e+", b"e-").replace(b"E+", b"E-")
        return Parser(Language(tree_sitter_json.language())).parse(source).root_node

    def _bytes(self, node: Node) -> bytes:
        return self._source[node.start_byte : node.end_byte]

    def _find(self, path: Path) -> Node | None:
        node: Node | None = _items(self._root())[0]
        for key in path:
            items = _items(node) if node else []
            if isinstance(key, int):
                node = items[key] if key < len(items) else None
            else:
                pairs = [pair for pair in items if json.loads(self._bytes(pair.children[0])) == key]
                node = pairs[-1].child_by_field_name("value") if pairs else None
        return node

    def _line(self, depth: int) -> str:
        return self._newline + self._indent * depth

    def _dump(self, value: Any, depth: int) -> str:
        return json.dumps(value, indent=self._indent, ensure_ascii=False).replace("\n", self._line(depth))

    def _splice(self, start: int, end: int, text: str) -> None:
        self._source = self._source[:start] + text.encode() + self._source[end:]


def _items(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]
