"""What a view is. A module in `views/` defines one as `VIEW`; nothing else needs to know of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

import msgspec

from forge.events.model import Data, Event

Row = TypeVar("Row", bound=msgspec.Struct)
State = TypeVar("State", bound=msgspec.Struct)
Key = int | str
# An event with the number of its turn, which is 0 before the first prompt, for a fork's copies and for forge's own.
TurnEvent = tuple[int, Event]


class Rows(Generic[Row]):
    """One session's rows of one view, keyed by their first field. Rows that a fold touches are saved after it."""

    def __init__(self, load: Callable[[Key], Row | None] | None) -> None:
        """`load` is None where the table has none of the session's yet."""
        self._load = load
        self.touched: dict[Key, Row] = {}
        self.removed: set[Key] = set()

    def get(self, key: Key) -> Row | None:
        row = self.touched.get(key)
        if row is None and self._load and key not in self.removed and (row := self._load(key)) is not None:
            self.touched[key] = row
        return row

    def __getitem__(self, key: Key) -> Row:
        row = self.get(key)
        if row is None:
            raise KeyError(key)
        return row

    def add(self, row: Row) -> Row:
        self.touched[getattr(row, row.__struct_fields__[0])] = row
        return row

    def remove(self, key: Key) -> None:
        del self.touched[key]
        self.removed.add(key)


class NoState(msgspec.Struct):
    pass


@dataclass(frozen=True)
class View(Generic[State, Row]):
    """A table `view_<name>` with a `session` column and one column for each field of `row`.

    `fold` must be pure: it may not read a clock, a file or a setting, and how events are split between calls
    may not matter.
    """

    name: str
    row: type[Row]
    state: type[State]
    fold: Callable[[State, Rows[Row], list[TurnEvent]], None]
    # Applies new usage (turn, old data, new data) for the latest step. Hosts revise that too often to fold again.
    revise_usage: Callable[[Rows[Row], int, Data, Data], None] | None = None
    inherits: bool = False  # whether a fork's copied events are folded too
    over: Literal["sessions", "own sessions", "decisions", "all"] = "sessions"  # Teammates' are not our own.
    schema: tuple[str, ...] = ()  # further statements, such as for an index on its table

    @property
    def table(self) -> str:
        return f"view_{self.name}"
