"""Fits the brief's sections into its size."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

Thing = TypeVar("Thing")


class Section(NamedTuple):
    heading: str
    items: list[str]
    share: int  # bytes that it may count on, unless the sections before it have left fewer
    more: int = 0  # items that were not worth writing out, since they could never be shown


def listing(heading: str, things: Sequence[Thing], show: Callable[[Thing], str], most: int, share: int) -> Section:
    return Section(heading, list(map(show, things[:most])), share, len(things[most:]))


def fitted(sections: list[Section], room: int) -> list[str]:
    """Each section gets its share, and then, in order, what the others leave."""
    sections = [section for section in sections if section.items]
    counts = [0] * len(sections)
    for within_share in (True, False):
        for index, section in enumerate(sections):
            left = room - sum(map(_size, sections, counts)) + _size(section, counts[index])
            counts[index] = _fitting(section, min(left, section.share) if within_share else left)
    return [_line(section, count) for section, count in zip(sections, counts, strict=True) if count]


def _fitting(section: Section, room: int) -> int:
    counts = range(len(section.items), 0, -1)
    return next((count for count in counts if _size(section, count) <= room), 0)


def _size(section: Section, count: int) -> int:
    return len(_line(section, count).encode()) + 1 if count else 0


def _line(section: Section, count: int) -> str:
    left_out = len(section.items) + section.more - count
    return f"{section.heading}: {', '.join(section.items[:count])}" + (f" (+{left_out} more)" if left_out else "")
