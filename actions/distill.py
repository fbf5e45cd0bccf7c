"""Marking turns as distilled, and undoing that."""

from typing import Annotated, NamedTuple, TypedDict

from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json, NewEvent
from forge.events.operation import Cli, Command, Group, operation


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


class Distilled(TypedDict):
    session: str | None
    turns: list[int]
    wasted: bool


@operation(
    command=Command("distill", "mark turns as distilled, so that they are not offered again", Group.KEEPING),
    writes=True,
    session="needed",
)
def distill(
    workspace: Workspace,
    numbers: Annotated[list[int], Cli("their numbers", word=True)],
    undo: Annotated[bool, Cli("offer them again")] = False,
) -> Distilled:
    turns = look_up(workspace, numbers)
    if turns.missing:
        message = f"session {turns.session} has no turn {turns.missing[0]}"
        raise ForgeError("turn_not_found", message, "See `forge-cli signals`. Nothing was changed.")
    workspace.decide(turns.distilled(undo))
    return {"session": turns.session, "turns": list(turns.numbers), "wasted": not undo}
