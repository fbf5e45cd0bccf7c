"""A run as an action works on it: what the log says, beside the workflow as it is now."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from forge.actions.files import file_errors
from forge.actions.workflows import outline
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.events.client.shapes import Json, NewEvent
from forge.projections.text import filled
from forge.projections.workflows import receipts
from forge.projections.workflows.records import LoggedRun, Progress

if TYPE_CHECKING:  # Journals and approvals need no YAML parser.
    from forge.actions.workflows.definition import Stage, Workflow

Ask = Callable[..., Json]


class Choice(NamedTuple):
    """How a caller names a run. With nothing, it is the one where the caller stands."""

    run: str | None = None
    workflow: str | None = None
    workspace: str | None = None
    session: str | None = None

    def find(self, ask: Ask, guess: bool = False) -> LoggedRun:
        return msgspec.convert(ask("workflow/run", **self._asdict(), guess=guess), LoggedRun)


class Run:
    def __init__(self, ask: Ask, logged: LoggedRun, flow: Workflow | None) -> None:
        """Without `flow`, the stages are those that were last logged."""
        self.logged, self.id, self._ask = logged, logged.run, ask
        self.receipts = set(logged.receipts)
        self.outline = (
            outline.outline(flow, logged.stages)
            if flow
            else outline.Outline(logged.mission, logged.digest, logged.stages)
        )
        self.stages = self.outline.stages
        self.definitions: list[Stage] = flow.stages if flow else []
        self.reads = cache(self._reads)

    def refresh(self) -> None:
        self.logged = Choice(self.id).find(self._ask)
        self.reads.cache_clear()

    @property
    def index(self) -> int | None:
        """None if the current stage has been removed, or set to be skipped."""
        return next(
            (i for i, stage in enumerate(self.stages) if stage.id == self.logged.stage and not stage.skip), None
        )

    def progress(self, index: int) -> Progress:
        return self.logged.progress.get(self.stages[index].id) or Progress("")

    def title(self, index: int) -> str:
        return filled(self.stages[index].title, self.progress(index).fills)

    def is_reached(self, index: int) -> bool:
        return self.stages[index].id in self.logged.progress

    def is_gated(self, index: int) -> bool:
        return self.stages[index].gated or self.progress(index).gated

    def is_completed(self, index: int) -> bool:
        """Anyone can append an event, so a stage with a human gate also needs the receipt that `complete` left."""
        vouched = not self.is_gated(index) or receipts.of_completion(self.stages[index]) in self.receipts
        return vouched and bool(self.progress(index).completed_at)

    def unfinished(self) -> list[int]:
        return [i for i, stage in enumerate(self.stages) if not (stage.skip or self.is_completed(i))]

    def furthest(self) -> int:
        """No work is done beyond the first gate that has not been passed."""
        return next(filter(self.is_gated, self.unfinished()), len(self.stages))

    def current(self) -> int:
        if self.logged.phase != "active":
            next_action = "Go back with `forge-cli workflow goto INDEX`, or start the workflow again."
            raise ForgeError("run_ended", f"run {self.id} has {self.logged.phase}", next_action)
        if self.index is None:
            was = next((stage.title for stage in self.logged.stages if stage.id == self.logged.stage), "")
            message = f"the current stage {was} is no longer in the workflow, or is skipped".replace("  ", " ")
            target = next(iter(self.unfinished()), "INDEX")
            raise ForgeError("stage_removed", message, f"Put it back, or run `forge-cli workflow goto {target}`.")
        if self.index > (gate := self.furthest()):
            message = f"the run is past stage {gate}, {self.stages[gate].title}, which nobody has approved here"
            raise ForgeError("gate_not_passed", message, f"Run `forge-cli workflow goto {self.unfinished()[0]}`.")
        return self.index

    def unread(self, paths: list[str]) -> list[str]:
        read = set(self.reads()) if paths else ()
        return [path for path in paths if os.path.realpath(os.path.join(self.logged.workspace, path)) not in read]

    def _reads(self) -> list[str]:
        named = [path for path in self._ask("workflow/reads", run=self.id)["paths"] if "\0" not in path]
        # A shell expanded `cat docs/*.md`; the log has only the pattern.
        globs = [path for path in named if "*" in path or "?" in path]
        expanded = (found for path in globs for found in glob.glob(path, recursive=self._is_inside(path)))
        return [os.path.realpath(path) for path in (*named, *expanded)]

    def _is_inside(self, path: str) -> bool:
        """Elsewhere, `**` could mean a walk of the whole disk at each check."""
        return os.path.realpath(path).startswith(os.path.join(self.logged.workspace, ""))


def event(workspace: Workspace, kind: str, run: str, /, **data: Any) -> NewEvent:
    return {"type": kind, "data": {"run": run, "session": workspace.session, **data}}


@contextmanager
def alone(workspace: Workspace, name: str) -> Iterator[None]:
    from forge.events.locks import locked  # Only a call that changes a run pays for loading it.

    folder = os.path.join(workspace.client.home.root, "workflows")
    busy = ForgeError("check_running", "another call is working on this run", "Wait for it to end.")
    with ExitStack() as held:
        with file_errors():
            os.makedirs(folder, mode=0o700, exist_ok=True)
            held.enter_context(locked(os.path.join(folder, f"{name}.lock"), 0, busy))
        yield
