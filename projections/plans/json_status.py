"""Progress kept as JSON, under a LIVE_STATUS heading or in .status.json. It is edited as text, to keep its layout."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_TOKEN = re.compile(rf'"(?P<key>\w++)"\s*+:\s*+(?P<value>{_STRING}|-?\d[\d.eE+-]*+|null)|{_STRING}?|[{{}}]')


def values_in(text: str) -> dict[str, str]:
    values = {}
    for field in _fields(text):
        with suppress(ValueError):
            if (value := json.loads(field["value"])) is not None:
                values[field["key"]] = str(value)
    return values


def with_facts(text: str, facts: dict[str, Any]) -> str:
    """Sets the values of the keys that the text has."""
    if facts["state"] == "paused":
        facts = facts | {"status": "paused"}  # There is no other field to say so.
    parts, done = [], 0
    for field in _fields(text):
        if field["key"] in facts:
            parts += [text[done : field.start("value")], json.dumps(facts[field["key"]], ensure_ascii=False)]
            done = field.end()
    return "".join(parts) + text[done:]


def _fields(text: str) -> Iterator[re.Match[str]]:
    """Those of the outermost object. A `status` further in is about something else."""
    depth = 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] == "{") - (token[0] == "}")
        if token["key"] and depth == 1:
            yield token
