"""What a finding is, and what a kind of finding must provide."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Literal, NamedTuple, TypeVar

import msgspec

from forge.events.model import iso
from forge.events.types import EventName
from forge.projections.query import Context

State = Literal["open", "kept", "dismissed"]
Item = TypeVar("Item")


class Result(msgspec.Struct, rename="camel", omit_defaults=True):
    pass


class Example(Result):
    session: str
    turn: int
    command: str
    output: str | None = None


class Fix(Result):
    failed: str
    worked: str


class Proposal(Result):
    """The text of a draft. Where it is kept is the caller's business."""

    name: str
    description: str
    body: str
    kind: str = "guidance"
    tool_name: str = ""
    line: str | None = None  # If it is kept in the instruction file: the sentence, or "" where none is known.
    script: str | None = None  # a tool's, if the calls gave one
    doubt: str = ""  # why it is not worth keeping as a skill, and what to do instead


class Finding(Result, kw_only=True):
    """A kind extends this with the fields of its own listing. Those with a default come only from `findings`."""

    id: str
    kind: str
    title: str
    state: State
    sessions: int
    count: int
    last_at: str
    projects: list[str]
    examples: list[Example]
    fixes: list[Fix] = []
    kept_as: str | None = None
    kept_under: list[str] = []  # the ids of its lines in the instruction files
    facts: list[str] = []  # a few words each, for beside the title
    notes: list[str] = []  # sentences, for beside the examples
    draft: Proposal | None = None
    events: list[EventName] = []  # for a decision about it to record


class Occurrence(NamedTuple):
    position: int  # of its event in the log
    family: str  # A session counts as one with its subagents and forks.
    session: str
    turn: int
    at: int
    project: str | None


class Group(NamedTuple):
    """A finding before its texts are read."""

    id: str
    title: str
    occurrences: list[Occurrence]  # from the oldest
    advice: str | None = None  # the sentence that would prevent it, if one is confirmed

    @property
    def sessions(self) -> int:
        return len({each.family for each in self.occurrences})

    def fields(self, kind: str, state: State) -> dict[str, Any]:
        """Those of a `Finding` that every kind fills alike."""
        projects = Counter(each.project for each in reversed(self.occurrences) if each.project)
        counts = {"sessions": self.sessions, "count": len(self.occurrences), "last_at": iso(self.occurrences[-1].at)}
        commonest = [project for project, _ in projects.most_common(5)]
        return {"id": self.id, "kind": kind, "title": self.title, "state": state, "projects": commonest, **counts}


class Grouping(NamedTuple):
    listed: dict[str, Group]  # the best first
    every: dict[str, Group]  # also those that are too rare to list
    former: dict[str, Group] | None = None  # as an earlier release grouped them, where that can still be told


class Kind(NamedTuple):
    name: str
    heading: str
    meaning: str
    becomes: Literal["skill", "tool"]
    group: Callable[[Context, str, dict[str, Any]], Grouping]  # given SQL for some sessions' keys, and its values
    describe: Callable[[Context, Group, State, str | None], Finding]  # given what it is kept as
    draft: Callable[[Any], Proposal]


class Section(Result):
    kind: str
    heading: str
    meaning: str
    becomes: str
    counts: dict[State, int]
    findings: list[Finding]


class Findings(Result):
    sections: list[Section]


def spread(items: Iterable[Item], group: Callable[[Item], Hashable], most: int) -> list[Item]:
    """The first item of each group."""
    firsts: dict[Hashable, Item] = {}
    for item in items:
        firsts.setdefault(group(item), item)
    return list(firsts.values())[:most]
