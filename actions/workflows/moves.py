"""What a caller can do with a run."""

import os
from contextlib import nullcontext
from typing import NotRequired, cast, final

from forge.actions.workflows import checking, outline, status, validation
from forge.actions.workflows.checking import Evaluation, Verdict
from forge.actions.workflows.definition import Stage
from forge.actions.workflows.driver import Driver, driving, executor_for, require_recording
from forge.actions.workflows.runs import Choice, alone, event
from forge.actions.workflows.status import Standing
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.config.paths import is_agents_shell
from forge.events.client.shapes import Json
from forge.events.model import digest
from forge.events.projects import project_of
from forge.projections.workflows import receipts
from forge.projections.workflows.records import Launch, LoggedRun


@final
class Checked(Verdict):
    """The run has stayed where it was."""

    ok: bool
    complete: NotRequired[bool]
    blocked: NotRequired[dict[str, str]]  # as an error is given
    run: str
    state: str
    index: int
    total: int
    title: str
    failures: int


@final
class Completed(Verdict, Standing):
    ok: bool
    complete: bool
    completed: status.Entry
    planTask: NotRequired[str]


def start(workspace: Workspace, launch: Launch, restart: bool = False) -> Standing:
    """Resumes the workflow's active run in that workspace, if it has one."""
    require_recording(workspace)
    with alone(workspace, digest(launch.workflow + launch.workspace)):
        active = active_run(workspace, launch.workflow, launch.workspace)
        if active and not restart:
            if launch != active.launch and (launch.variables or launch.py_paths) and not workspace.through_mcp:
                message = f"run {active.run} of this workflow is active, with other options"
                raise ForgeError("run_active", message, "Leave the options out to resume it, or give --restart.")
            with driving(workspace, Choice(active.run)) as driver:
                return _arrival(driver) | {"resumed": True, "prompt": driver.flow.prompt}
        require_loggable(launch)
        executor = executor_for(workspace, launch)
        flow, run = executor.flow, os.urandom(6).hex()
        described = outline.outline(flow, gated=validation.examine(executor))
        flow.require_valid()
        place = {"project": project_of(launch.workspace), "cwd": os.path.realpath(workspace.cwd)}
        given = {"workflow": launch.workflow, "workspace": launch.workspace}
        given_too = {"variables": launch.variables, "pyPaths": launch.py_paths}
        logged = outline.for_log(flow, described)
        first = next(stage for stage in described.stages if not stage.skip)
        with alone(workspace, run), alone(workspace, active.run) if active else nullcontext():
            workspace.decide([
                *([event(workspace, "workflow/stopped", active.run)] if active else []),
                event(workspace, "workflow/started", run, **place, **given, **given_too, **logged),
                event(workspace, "stage/entered", run, stage=first.id),
            ])  # fmt: skip
            arrival = _arrival(Driver(workspace, run, executor))
        warnings = [*map(str, flow.source.problems), *arrival["warnings"]]
        return arrival | {"resumed": False, "prompt": flow.prompt, "warnings": warnings}


def active_run(workspace: Workspace, workflow: str, folder: str | None) -> LoggedRun | None:
    try:
        found = Choice(None, workflow, folder).find(workspace.ask, guess=True)
    except ForgeError as error:
        if error.code != "run_not_found":
            raise
        return None
    return found if found.phase == "active" else None


def require_loggable(launch: Launch) -> None:
    """A run resumes from its logged options, which must therefore come through redaction unchanged."""
    if launch.variables:
        from forge.events.scrub.values import scrub

        scrub(stored := dict(launch.variables), 10_000)
        if changed := [name for name, value in launch.variables.items() if stored.get(name) != value]:
            message = f"the variable {changed[0]} is too long or looks like a secret, and variables are logged"
            raise ForgeError(
                "invalid_params", message, f"Put it in the environment, and write $({changed[0]}: default)."
            )


def _arrival(driver: Driver) -> Standing:
    """Finish entering the current stage, and describe it."""
    failure = driver.prepare() if driver.run.logged.phase == "active" else None
    shown = status.standing(driver.run, driver.flow)
    if failure:
        shown["entryFailure"] = checking.with_short_logs(failure)
        shown["warnings"] = ["The stage could not be set up. The next check tries again."]
    return shown


def check(
    workspace: Workspace,
    choice: Choice,
    complete: bool = False,
    stage_args: Json | str | None = None,
    timeout: float = 0,
    full_output: bool = False,
) -> Checked | Completed:
    """Evaluate the current stage's gates; with `complete`, also move on if nothing is in the way."""
    passed_on, asks_for_all = checking.split_stage_args(stage_args)
    with driving(workspace, choice) as driver:
        run, index = driver.run, driver.run.current()
        stage = run.definitions[index]
        verdict, work = driver.check(passed_on | {"timeout": timeout, "is_complete": complete})
        obstacle = _obstacle(driver, index, work) if verdict.passed else None
        if obstacle and work:
            _ask_for_review(driver, index, obstacle, by_person=not (workspace.through_mcp or is_agents_shell()))
        done = complete and verdict.passed and not obstacle
        if done and (failure := driver.executor.shell(stage.post_cmds, timeout)):
            driver.record(index, verdict := Evaluation(False, failure), work)
        progress, title = run.progress(index), run.title(index)
        shown = checking.reported(verdict, stage, progress.tallies, full_output or asks_for_all)
        if done and verdict.passed:
            refusal = _complete_task(workspace, driver.flow.launch.workspace, stage) if stage.plan_task else None
            _advance(driver, index)
            moved = cast(Completed, {"ok": True, "complete": True, **shown, **_arrival(driver)})
            moved["completed"] = {"index": index, "title": title}
            if refusal:
                moved["warnings"].append(f"Plan task {stage.plan_task} was not changed: {refusal.message}")
            elif stage.plan_task:
                moved["planTask"] = stage.plan_task
            return moved
        where = {"run": run.id, "state": run.logged.state, "index": index, "total": len(run.stages), "title": title}
        stayed = cast(Checked, {"ok": verdict.passed and not complete, **shown, **where, "failures": progress.failures})
        if complete:
            stayed["complete"] = False
        return stayed | {"blocked": obstacle.to_json()} if obstacle else stayed


def _obstacle(driver: Driver, index: int, work: str) -> ForgeError | None:
    """What still keeps a stage whose checks pass from being completed."""
    progress, decision = driver.run.progress(index), driver.run.logged.decision
    asking = "Ask the user to review it, and to run `forge-cli workflow approve` or use the dashboard."
    if driver.run.definitions[index].need_journal and not progress.journal:
        code, message, next_action = "journal_required", "The stage needs a journal.", "Write one with `journal`."
    elif not work or (decision and decision.approved and decision.work == work):
        return None
    elif decision and not decision.approved:
        code, next_action = "stage_rejected", f"Do what the rejection asks. Then: {asking}"
        message = f"The user rejected the stage{': ' if decision.message else '.'}{decision.message}"
    else:
        code, next_action = "approval_required", asking
        message = "The stage or its files changed after it was approved." if decision else "The stage needs approval."
    return ForgeError(code, message, next_action)


def _ask_for_review(driver: Driver, index: int, obstacle: ForgeError, by_person: bool) -> None:
    """The person may be reading already, so an agent's further checks do not move what they were asked about."""
    review, home = driver.review(index), driver.workspace.client.home.root
    changed = review.changes(home)
    if changed is None or (changed and by_person):
        review.offer(home)
    if changed:
        obstacle.message += f" Changed since approval was asked for: {changed}."


def _advance(driver: Driver, index: int) -> None:
    """Go on, and after the last stage to any that an edit put behind. Only a repeated stage leads to a done one."""
    run = driver.run
    left = run.unfinished()
    open_to = left if index in left else [each for each, stage in enumerate(run.stages) if not stage.skip]
    ahead = [each for each in open_to if each > index] or [each for each in left if each < index]
    then = driver.event("stage/entered", ahead[0]) if ahead else driver.event("workflow/finished")
    driver.vouch(receipts.of_completion(run.stages[index]))
    if not ahead:
        driver.vouch(receipts.FINISHED)
    driver.log(driver.event("stage/completed", index), then)


def _complete_task(workspace: Workspace, folder: str, stage: Stage) -> ForgeError | None:
    """The stage's checks have passed, so a plan that cannot take the change holds nothing up."""
    from forge.actions.plans.update import update

    note = f"Workflow stage {stage.names[-1]} passed its checks"
    try:
        update(workspace.changed(cwd=folder), stage.plan or None, stage.plan_task, "completed", note)
    except ForgeError as error:
        return error
    return None


def goto(workspace: Workspace, choice: Choice, index: int) -> Standing:
    with driving(workspace, choice) as driver:
        run = driver.run
        open_to = run.stages[: (gate := run.furthest()) + 1]
        reached = [each for each, stage in enumerate(open_to) if run.is_reached(each) and not stage.skip]
        if index not in (allowed := sorted({*reached, *run.unfinished()[:1]})):
            if not 0 <= index < len(run.stages):
                cause = f"there is no stage {index}"
            elif index > gate and run.is_reached(index):
                cause = f"stage {index} is past stage {gate}, which nobody has approved here"
            else:
                cause = f"stage {index} {'is skipped' if run.stages[index].skip else 'has not been reached'}"
            raise ForgeError("stage_unreachable", cause, f"Choose one of: {', '.join(map(str, allowed[-30:]))}.")
        if index != run.index or run.logged.phase != "active":
            driver.log(driver.event("stage/entered", index))
        return _arrival(driver)
