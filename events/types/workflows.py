from typing import Annotated, Any, NotRequired, TypedDict

import msgspec

from forge.events.model import Data

Id = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{1,64}$")]


class LoggedStage(msgspec.Struct, omit_defaults=True):
    """One of an outline's stages. The outline's digest depends on the order of these fields.

    It keeps its `id` when the workflow is edited. `path`, `name` and `digest` are what it is recognised by.
    """

    path: str
    name: str
    digest: str
    title: str
    task: list[str]
    skip: bool
    gated: bool
    references: list[str]
    outputs: list[str]
    reviewed: list[str]  # patterns of the files that an approval covers
    id: str = ""


class OutlinedStage(LoggedStage):
    id: Id


class OfRun(TypedDict):
    run: Id
    session: NotRequired[str | None]


class Outline(OfRun):
    mission: str
    digest: str
    steps: list[OutlinedStage]


class Started(Outline):
    project: str
    cwd: str
    workflow: str
    workspace: str
    variables: dict[str, str]
    pyPaths: list[str]


class OfStage(OfRun):
    stage: Id


class Prepared(OfStage):
    gated: bool
    fills: dict[str, str]  # placeholders in the title and the task
    data: NotRequired[Data]  # all that the run's checkers have saved, if it changed


class Checked(Prepared):
    passed: bool
    progressed: bool  # not passed, but only because there is a further batch
    checkers: dict[str, bool]  # those that ran, and whether each passed
    summary: Data | None
    result: Any
    work: str  # a digest of a gated stage and its files


class Journal(OfStage):
    text: str


class Decided(OfStage):
    approved: bool
    message: str
    work: str
    nonce: str


class Trusted(TypedDict):
    workflow: str
    digest: str | None  # None when trust is withdrawn


DECISIONS: dict[str, Any] = {
    "workflow/started": Started,
    "workflow/revised": Outline,
    "workflow/finished": OfRun,
    "workflow/stopped": OfRun,
    "workflow/trusted": Trusted,
    "stage/entered": OfStage,
    "stage/prepared": Prepared,
    "stage/checked": Checked,
    "stage/journal": Journal,
    "stage/decided": Decided,
    "stage/completed": OfStage,
}
