"""The records of the workflows view. They share one table, and the start of a key says which kind a row holds."""

from typing import Literal, NamedTuple

import msgspec

from forge.events.model import Data
from forge.events.types.workflows import LoggedStage as LoggedStage

Phase = Literal["active", "finished", "stopped"]


class Record(msgspec.Struct):
    key: str
    at: int
    project: str
    body: bytes


class Launch(NamedTuple):
    """All that a caller says about a workflow. The paths are absolute."""

    workflow: str
    workspace: str
    variables: dict[str, str]
    py_paths: list[str]


class Run(msgspec.Struct, rename="camel"):
    """`run:RUN`. Beside it are `outline:RUN`, its stages, and `data:RUN`, what its checkers saved."""

    run: str
    project: str
    cwd: str
    workflow: str
    workspace: str
    variables: dict[str, str]
    py_paths: list[str]
    started_at: int
    mission: str = ""
    digest: str = ""
    phase: Phase = "active"
    stage: str = ""
    events: int = 0
    sessions: dict[str, int] = {}  # when each first worked on it

    @property
    def launch(self) -> Launch:
        return Launch(self.workflow, self.workspace, self.variables, self.py_paths)


class Decision(msgspec.Struct):
    approved: bool
    message: str
    work: str
    nonce: str
    at: int
    order: int


class Verdict(msgspec.Struct):
    passed: bool
    summary: Data | None
    result: object
    work: str
    order: int


class Progress(msgspec.Struct, rename="camel"):
    """`stage:RUN:STAGE`, for a stage that was reached."""

    stage: str
    visit: str = ""  # the id of the event that last entered it
    entered_at: int = 0
    completed_at: int | None = None
    prepared: bool = False
    gated: bool = False
    fills: dict[str, str] = {}
    failures: int = 0
    failures_in_a_row: int = 0
    tallies: dict[str, tuple[int, int]] = {}  # each checker's passes and failures
    journal: str | None = None
    verdict: Verdict | None = None
    decisions: list[Decision] = []  # as the log has them; only those with a receipt count


class Moment(msgspec.Struct):
    """`moment:RUN:ORDER`: where the run stood after each of its events."""

    phase: Phase
    mission: str
    index: int | None  # None if the stage has been edited out
    total: int
    title: str
    task: list[str]
    progress: Progress


class LoggedRun(Run, kw_only=True):
    """The answer of `workflow/run`: all the records of a run."""

    state: str
    decision: Decision | None
    receipts: list[str]
    stages: list[LoggedStage] = msgspec.field(name="steps")
    data: Data
    progress: dict[str, Progress]
