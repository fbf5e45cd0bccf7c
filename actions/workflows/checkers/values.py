"""Helpers for the loose values that workflows and checkers hand over. A checker's own process loads this."""

import math
from collections.abc import Callable, Mapping
from typing import Any


def listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def plain(value: Any) -> Any:
    """The value as JSON can hold it. Whatever it cannot becomes text."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, Mapping):
        return {plain(str(key)): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(each) for each in value]
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return plain(str(value))


def map_texts(value: Any, change: Callable[[str], Any], keys: bool = False) -> Any:
    if isinstance(value, dict):
        return {change(key) if keys else key: map_texts(each, change, keys) for key, each in value.items()}
    if isinstance(value, list):
        return [map_texts(each, change, keys) for each in value]
    return change(value) if isinstance(value, str) else value
