"""Marking turns as distilled, and undoing that."""

from typing import NamedTuple

from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json, NewEvent


class Turns(NamedTuple):
    session: str | None = None
    numbers: tuple[int, ...] = ()
    names: tuple[Json, ...] = ()
    missing: tuple[int, ...] = ()

    def distilled(self, undo: bool = False) -> list[NewEvent]:
        return [{"type": "turn/distilled", "data": {"turns": self.names, "undo": undo}}] if self.names else []

    def warnings(self) -> list[str]:
        return [f"session {self.session} has no turn {number}, so it was not marked" for number in self.missing]


def look_up(workspace: Workspace, numbers: list[int], host_numbers: bool = False) -> Turns:
    if not numbers:
        return Turns()
    found = workspace.ask("turns/names", session=workspace.session, turns=numbers, hostNumbers=host_numbers)
    return Turns(found["session"], tuple(found["turns"]), tuple(found["names"]), tuple(found["missing"]))


def distill(workspace: Workspace, numbers: list[int], undo: bool) -> Json:
    turns = look_up(workspace, numbers)
    if turns.missing:
        message = f"session {turns.session} has no turn {turns.missing[0]}"
        raise ForgeError("turn_not_found", message, "See `forge-cli signals`. Nothing was changed.")
    workspace.decide(turns.distilled(undo))
    return {"session": turns.session, "turns": turns.numbers, "wasted": not undo}
