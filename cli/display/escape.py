"""Recorded text must not be able to drive the terminal."""

import json
import re
from collections.abc import Mapping
from typing import Any

# Control characters but tab and newline, marks that reorder text, and bytes that were not UTF-8.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def event_line(event: Mapping[str, Any]) -> str:
    data = json.dumps(event["data"], ensure_ascii=False)
    shortened = data if len(data) <= 200 else data[:199] + "…"
    return inert(f"{event['position']:>7}  {event['session']}  {event['type']}  {shortened}")
