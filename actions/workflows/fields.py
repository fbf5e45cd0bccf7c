"""Takes typed values out of one map of a workflow. A wrong one is reported at its place, and counts as absent."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from forge.actions.workflows.source import Path, Source
from forge.actions.workflows.values import listed
from forge.config.spelling import closest

_LONGEST_PATTERN = 1000
_SWITCHES = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


class Fields(NamedTuple):
    source: Source
    values: dict[str, Any]
    at: Path

    def report(self, key: str, message: str, severity: str = "error") -> None:
        self.source.report((*self.at, key), message, severity)

    def allow(self, keys: Sequence[str]) -> None:
        """A mistyped key would switch a gate off unnoticed, so one that is close to a missing key is an error."""
        for key in self.values:
            if key not in keys:
                if close := closest(key, [each for each in keys if each not in self.values], 0.75):
                    self.report(key, f"unknown key; did you mean `{close}`?")
                else:
                    self.report(key, "unknown key, which is ignored", "warning")

    def refuse_lookalikes(self, keys: Sequence[str]) -> None:
        """Where other keys are welcome."""
        missing = {each.replace("_", "").rstrip("s"): each for each in keys if each not in self.values}
        for key in self.values:
            if close := missing.get(re.sub(r"[\s_-]", "", key.lower()).rstrip("s")):
                self.report(key, f"unknown key; did you mean `{close}`?")

    def part(self, key: str) -> "Fields":
        value = self.values.get(key)
        if value is not None and not isinstance(value, dict):
            self.report(key, "expected keys and values")
        return Fields(self.source, value if isinstance(value, dict) else {}, (*self.at, key))

    def parts(self, key: str) -> Iterator[tuple[int, "Fields"]]:
        """Each with its number, from 1."""
        items = self.values.get(key)
        if items is not None and not isinstance(items, list):
            self.report(key, "expected a list, with `- ` before each entry")
            return
        for index, item in enumerate(items or ()):
            if isinstance(item, dict):
                yield index + 1, Fields(self.source, item, (*self.at, key, index))
            else:
                self.source.report((*self.at, key, index), "expected keys and values, such as `name: …`")

    def text(self, key: str) -> str:
        value = self.values.get(key)
        if isinstance(value, dict | list):
            self.report(key, "expected text; put it in quotes")
            return ""
        return "" if value is None else str(value)

    def texts(self, key: str) -> list[str]:
        items = listed(self.values.get(key))
        good = [str(item) for item in items if isinstance(item, str | int | float) and "\0" not in str(item)]
        if len(good) < len(items):
            self.report(key, "expected a text or a list of texts; put each in quotes")
        return good

    def patterns(self, key: str, workspace: str) -> list[str]:
        found = [text.removeprefix(os.path.join(workspace, "")) for text in self.texts(key)]
        for text in filter(os.path.isabs, found):
            self.report(key, f"{text} must be relative to the workspace")
        if any(len(text) > _LONGEST_PATTERN for text in found):
            self.report(key, f"a pattern may have {_LONGEST_PATTERN:,} characters")
            return []
        return found

    def lines(self, key: str) -> list[str]:
        return list(_lines(self.values.get(key)))

    def flag(self, key: str, default: bool = False) -> bool:
        if (value := self.values.get(key)) is None:
            return default
        if str(value).lower() not in _SWITCHES:
            self.report(key, "expected true or false")
        return _SWITCHES.get(str(value).lower(), default)

    def seconds(self, key: str) -> float:
        value = self.values.get(key) or 0
        if isinstance(value, int | float) and 0 <= value < 1e9:
            return value
        self.report(key, "expected a number of seconds")
        return 0


def _lines(value: Any) -> Iterator[str]:
    """A task may be an outline, and YAML takes a line with a colon for a map."""
    for item in listed(value):
        if isinstance(item, list):
            yield from (f"  {line}" for line in _lines(item))
        elif isinstance(item, dict):
            for heading, below in item.items():
                nested = isinstance(below, dict | list | None)
                yield f"{heading}:" if nested else f"{heading}: {below}"
                yield from (f"  {line}" for line in _lines(below) if nested)
        elif item is not None:
            yield str(item)
