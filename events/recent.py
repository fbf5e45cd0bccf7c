from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


def remember(recent: dict[Key, Value], key: Key, value: Value, most: int = 64) -> None:
    """Add to a dict that is saved often and so must stay small; the oldest entry makes room."""
    recent[key] = value
    if len(recent) > most:
        del recent[next(iter(recent))]
