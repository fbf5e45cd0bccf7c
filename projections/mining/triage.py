"""Where a lesson or a candidate stands with the user: open, kept as a skill or a tool, or dismissed."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Annotated, Literal, NamedTuple, NotRequired, TypedDict

from forge.events.operation import Cli, Mcp
from forge.projections.query import Positive, ProjectParams

State = Literal["open", "kept", "dismissed"]


class FindingsParams(ProjectParams, kw_only=True):
    with_teammates = True
    limit: Annotated[Positive, Cli("show at most N (default: 10)"), Mcp(default=5)] = 10
    id: str | None = None  # finds it in any state
    state: State | None = None  # by default, all but the dismissed

    @property
    def wants_own_part(self) -> bool:
        """A finding's id gives what this project has of it, however little, rather than what others have."""
        return self.id is not None and bool(self.cwd) and not self.all


class Example(TypedDict):
    session: str
    turn: int
    command: str
    output: NotRequired[str]  # a lesson's diagnostic line


class Finding(TypedDict):
    id: str
    sessions: int
    lastAt: str
    state: State
    projects: list[str]
    examples: list[Example]


class Triage(NamedTuple):
    dismissed: set[str]
    kept: Collection[str]

    def state(self, finding: str) -> State:
        return "dismissed" if finding in self.dismissed else "kept" if finding in self.kept else "open"

    def lists(self, finding: str, params: FindingsParams) -> bool:
        if params.id is not None:
            return finding == params.id
        return self.state(finding) == params.state if params.state else finding not in self.dismissed

    def counts(self, findings: Iterable[str]) -> dict[str, int]:
        found = Counter(map(self.state, findings))
        return {state: found[state] for state in ("open", "kept", "dismissed")}
