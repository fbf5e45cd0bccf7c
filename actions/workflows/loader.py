"""YAML as workflows use it. Whatever it cannot build is an error that has a place."""

import re
from typing import Any

import yaml

_TAG = "tag:yaml.org,2002:"
_NEGATED = re.compile(r"(?:not[ \t]+|-)(yes|no|true|false|on|off)$", re.I)
_GUESSED = (f"{_TAG}int", f"{_TAG}float", f"{_TAG}bool", "!negated")
# These and every key are read as they are written: `1.10` is not `1.1`, and `true` is a program.
_VERBATIM = frozenset(
    ("cmd", "pre_cmds", "post_cmds", "plan", "plan_task", "reference_files", "output_files", "required_sections")
)
_LONGEST_NON_TEXT = 100  # Python takes quadratic time over a long number, and then cannot print it.

Pair = tuple[yaml.Node, yaml.Node]


class Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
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
