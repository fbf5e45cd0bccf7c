"""From all the clues, the project of each folder that is gone. Where they disagree, the folder stays by itself."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

_HOME_PARTS = 3  # as in /home/name. A repository of dotfiles there does not hold the folders below it.


class Join(NamedTuple):
    project: str
    remote: str | None


class Evidence:
    """A place is a recorded project: a repository's folder, a folder that was gone, or a remote."""

    def __init__(self, clues: Iterable[tuple[str, str, str]], exists: Callable[[str], bool]) -> None:
        self._exists = exists
        self._said: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for kind, value, place in clues:
            self._said[kind][place].add(value)
        moves = (move.split(" ") for moves in self._said["moved"].values() for move in moves)
        self._moved = dict(sorted((old, new) for old, new in moves))
        self._places = set(self._said["start"])
        self._remotes = {place: self._own_remotes(place) for place in self._places}
        # `gh` names the upstream in a fork, so it proves nothing about a repository that is known to have one.
        bases = {place: self._current(self._said["base"][place]) for place in self._places}
        forked = {base for place, own in self._remotes.items() if own for base in bases[place] - own}
        self._bases = {place: each - forked for place, each in bases.items()}

    def _current(self, remotes: set[str]) -> set[str]:
        for _ in self._moved:
            remotes = {self._moved.get(remote, remote) for remote in remotes}
        return remotes

    def _own_remotes(self, place: str) -> set[str]:
        return self._current(self._said["origin"][place] | self._said["reached"][place])

    def joins(self) -> dict[str, Join]:
        remotes = dict(self._remotes)
        present = {place for place in self._places if place.startswith("/") and self._exists(place)}
        found: dict[str, Join] = {}
        unnamed = {place for place in self._places if not remotes[place]}
        for members, neighbours in self._components(unnamed):
            named = {remote for place in neighbours for remote in remotes[place]}
            named |= {remote for place in members for remote in self._bases[place]}
            if len(named) == 1:
                remotes |= dict.fromkeys(members, named)
            elif not named and len(anchors := members & present or self._mains(members)) == 1:
                found |= dict.fromkeys(members, Join(min(anchors), None))
        clones = defaultdict(list)
        for place in present:
            clones[frozenset(remotes[place])].append(place)
        for place, own in remotes.items():
            if len(own) == 1:
                here = clones[frozenset(own)]
                found[place] = Join(here[0] if len(here) == 1 else min(own), min(own))
        return {place: join for place, join in found.items() if place not in present and join.project != place}

    def _mains(self, members: set[str]) -> set[str]:
        """The main worktree, or else the one that made the others, or else any."""
        mains = {main for place in members for main in self._said["main"][place]}
        makers = {place for place in members if self._said["checkout"][place]}
        return mains or {min(makers or members)}

    def _components(self, unnamed: set[str]) -> Iterable[tuple[set[str], set[str]]]:
        """The places without a remote that are one repository, with the places that have one and touch them."""
        links = self._links()
        touching = defaultdict(list)
        for link in links:
            for place in link:
                touching[place].append(link)
        left = set(unnamed)
        while left:
            members, neighbours = [left.pop()], set[str]()
            for place in members:
                for link in touching[place]:
                    neighbours |= link - unnamed
                    members += link & left
                    left -= link
            yield set(members), neighbours

    def _links(self) -> set[frozenset[str]]:
        sharing: defaultdict[str, set[str]] = defaultdict(set)  # by a commit or a path
        for kind in ("commit", "checkout", "start"):
            for place, values in self._said[kind].items():
                for value in values:
                    sharing[value].add(place)
        checkouts = set(self._said["git"])
        for place in self._places - checkouts:
            # Git was never seen to run there, so it is taken for a part of the nearest checkout above it.
            above = (str(each) for each in PurePosixPath(place).parents if len(each.parts) > _HOME_PARTS)
            if (top := next((each for each in above if each in checkouts), None)) and not self._exists(place):
                sharing[place].add(top)
        return {frozenset(places) for places in sharing.values() if len(places) > 1}
