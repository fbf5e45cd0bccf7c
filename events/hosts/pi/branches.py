"""Follows `parentId`. No line declares a move in the tree: the next one only hangs somewhere else."""

import msgspec

from forge.events.recent import remember


class Branches(msgspec.Struct, omit_defaults=True):
    leaf: str = ""  # the last entry of the present branch that gave an event
    silent: dict[str, str] = {}  # for each entry that gave none, the leaf at the time

    def move_to(self, parent: str | None) -> bool:
        """Whether that is another place."""
        before, self.leaf = self.leaf, self.silent.get(parent or "", parent or "")
        return self.leaf != before

    def add(self, entry: str, gave_event: bool) -> None:
        if gave_event:
            self.leaf = entry
        else:
            remember(self.silent, entry, self.leaf, most=2048)
