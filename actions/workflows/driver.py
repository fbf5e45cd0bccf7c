"""Moves one run along, while holding its lock. Each thing that happens is logged before the next begins."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from forge.actions.workflows import checking, gate, outline, validation
from forge.actions.workflows.checkers.base import Outcome
from forge.actions.workflows.checking import Evaluation, checker_key
from forge.actions.workflows.definition import load
from forge.actions.workflows.executor import Executor
from forge.actions.workflows.runs import Choice, Run, alone, event
from forge.actions.workflows.values import hidden, restored
from forge.actions.workspace import Workspace
from forge.events.client.shapes import Json, NewEvent
from forge.projections.workflows import receipts
from forge.projections.workflows.records import Launch


def executor_for(workspace: Workspace, launch: Launch) -> Executor:
    """Through MCP, only a trusted workflow runs."""
    flow, allowed = load(launch), None
    # What is wrong with an untrusted file is not said where that could quote the server's environment.
    if workspace.through_mcp and (flow.source.environment or not flow.errors):
        from forge.actions.workflows import trust

        allowed = trust.require(workspace.client.home.root, flow)
    return Executor(flow.require_valid(), allowed, workspace.cancelled)


def require_recording(workspace: Workspace) -> None:
    """Nothing may run whose outcome could not be logged."""
    workspace.decide([])


@contextmanager
def driving(workspace: Workspace, choice: Choice) -> Iterator["Driver"]:
    require_recording(workspace)
    found = choice.find(workspace.ask)
    executor = executor_for(workspace, found.launch)
    with alone(workspace, found.run):
        yield Driver(workspace, found.run, executor)


class Driver:
    def __init__(self, workspace: Workspace, run: str, executor: Executor) -> None:
        self.workspace, self.executor, self.flow = workspace, executor, executor.flow
        self.run = Run(workspace.ask, Choice(run).find(workspace.ask), self.flow)
        self._environment = self.flow.source.environment
        executor.reads, executor.data = self.run.reads, restored(self.run.logged.data, self._environment)
        self._saved = repr(executor.data)

    def log(self, *events: NewEvent) -> None:
        """An edit to the workflow is logged with the first thing that happens after it."""
        edited = self.run.outline.digest != self.run.logged.digest
        revision = [self.event("workflow/revised", **outline.for_log(self.flow, self.run.outline))] if edited else []
        self.workspace.decide([*revision, *events])
        self.run.refresh()

    def vouch(self, line: str) -> None:
        if line not in self.run.receipts:
            gate.issue_receipt(self.workspace.client.home.root, self.run.id, line)
            self.run.receipts.add(line)

    def event(self, kind: str, index: int | None = None, **data: Any) -> NewEvent:
        stage = {} if index is None else {"stage": self.run.stages[index].id}
        return event(self.workspace, kind, self.run.id, **stage, **data)

    def prepare(self, timeout: float = 0) -> Any:
        """Finish entering the current stage, unless that is done. Returns the result of a command that failed."""
        index = self.run.current()
        stage = self.run.definitions[index]
        if self.run.furthest() < len(self.run.stages):
            self.vouch(receipts.GATED)
        validation.examine_built_ins(self.flow, stage)
        if self.flow.errors:
            return {"error": "\n".join(map(str, self.flow.errors))}
        if self.run.progress(index).prepared:
            return None
        if failure := self.executor.shell(stage.pre_cmds, timeout):
            return failure
        if stage.pre_cmds:
            self.log(self.event("stage/prepared", index, gated=False, fills={}))
        keys = [f"{self.run.stages[index].id}:{checker_key(*each)}" for each in enumerate(stage.checkers)]
        outcomes = [self.executor.run(stage, use, key, None) for use, key in zip(stage.checkers, keys, strict=True)]
        if outcomes or not stage.pre_cmds:
            self.log(self.event("stage/prepared", index, **self._learned(outcomes)))
        return None

    def check(self, call: Json) -> tuple[Evaluation, str]:
        """The verdict, and the digest that an approval must have, which is empty where none is needed."""
        index = self.run.current()
        failure = self.prepare(call["timeout"])
        self.flow.require_valid()
        # Taken before the checkers run, since they may write reports among the stage's files.
        work = self.review(index).work if self.run.is_gated(index) else ""
        verdict = Evaluation(False, failure) if failure else checking.evaluate(self.run, self.executor, index, call)
        if not work and any(outcome.gated for outcome in verdict.outcomes):
            work = self.review(index).work
        self.record(index, verdict, work)
        return verdict, work

    def record(self, index: int, verdict: Evaluation, work: str) -> None:
        ran = zip(enumerate(self.run.definitions[index].checkers), verdict.outcomes, strict=False)
        data = {
            "passed": verdict.passed,
            "progressed": not verdict.passed and any(each.progressed for each in verdict.outcomes[-1:]),
            "checkers": {checker_key(*each): outcome.passed for each, outcome in ran},
            "summary": checking.summary_to_store(self._hidden(verdict.summary)),
            "result": None if verdict.summary else checking.to_store(self._hidden(verdict.result)),
            "work": work,
        }
        self.log(self.event("stage/checked", index, **data, **self._learned(verdict.outcomes)))

    def review(self, index: int) -> gate.Review:
        return gate.Review(self.run.logged, outline.masked(self.flow, self.run.stages[index]))

    def _hidden(self, value: Any) -> Any:
        return hidden(value, self._environment)

    def _learned(self, outcomes: list[Outcome]) -> Json:
        fills = {name: self._hidden(text) for outcome in outcomes for name, text in outcome.fills.items()}
        learned = {"gated": any(outcome.gated for outcome in outcomes), "fills": fills}
        if repr(self.executor.data) != self._saved:
            learned["data"], self._saved = self._hidden(self.executor.data), repr(self.executor.data)
        return learned
