"""Follows `parentId`. No line declares a rewind: the next one only hangs further back in the tree."""

import msgspec

_PROMPTS, _OTHERS = 200, 56  # how many places to go back to are remembered


class Link(msgspec.Struct, array_like=True):
    entry: str
    follower: str = ""  # the first event after it that still stands
    is_prompt: bool = False


class Branches(msgspec.Struct, omit_defaults=True):
    links: list[Link] = msgspec.field(default_factory=lambda: [Link("")])  # in the file's order, from the root

    def undone_by(self, parent: str | None) -> str | None:
        """The first of the events that a line with this parent undoes."""
        first = next((link.follower for link in reversed(self.links) if link.entry == (parent or "")), "")
        if not first:
            return None
        # A later return to the branch that is now left undoes whatever comes next.
        start = next(index for index, link in enumerate(self.links) if link.follower == first)
        self.links[start:] = [Link(link.entry) for link in self.links[start:]]
        return first

    def add(self, entry: str, first_event: str | None, is_prompt: bool) -> None:
        for link in reversed(self.links) if first_event else ():
            if link.follower:
                break
            link.follower, link.is_prompt = first_event or "", is_prompt
        self.links.append(Link(entry))
        if len(self.links) > _PROMPTS + 2 * _OTHERS:
            older = [link for link in self.links[:-_OTHERS] if link.is_prompt]
            self.links = older[-_PROMPTS:] + self.links[-_OTHERS:]
