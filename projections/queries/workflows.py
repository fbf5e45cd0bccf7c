"""Workflow runs: which one a caller means, all that is known of it, and which ones wait for a person."""

import os
from typing import TypedDict

import msgspec
from msgspec import msgpack

from forge.config.errors import ForgeError
from forge.events.model import Data
from forge.events.operation import operation
from forge.events.projects import project_of
from forge.projections.folders import is_within
from forge.projections.query import Context, ProjectParams, SessionParams
from forge.projections.workflows import reads, receipts, standing
from forge.projections.workflows.records import LoggedRun, LoggedStage, Progress, Run


class RunParams(SessionParams, kw_only=True):
    run: str | None = None  # an id, or a unique prefix of one
    workflow: str | None = None
    workspace: str | None = None
    guess: bool = False  # take the most recent of several


def _chosen(context: Context, params: RunParams) -> Run:
    known = [run for run, _ in standing.runs(context)]
    if params.run:
        found = [run for run in known if run.run.startswith(params.run)]
    else:
        known = [run for run in known if params.workflow in (None, run.workflow)]
        active, finished = ([run for run in known if run.phase == phase] for phase in ("active", "finished"))
        found = _near(active, params) or _near(finished, params)[:1]
        found = [run for run in found if params.session in run.sessions] or found
    if not found:
        message = f"no run matches {params.run!r}" if params.run else "no workflow has been started here"
        raise ForgeError("run_not_found", message, "Run `forge-cli workflow start FILE`.")
    if len(found) > 1 and not params.guess:
        listed = ", ".join(f"{run.run} ({run.workflow})" for run in found[:5])
        next_action = "Name the workflow's file or give --run, or end one with `forge-cli workflow stop FILE`."
        raise ForgeError("ambiguous_run", f"several runs are active: {listed}", next_action)
    return found[0]


def _near(known: list[Run], params: RunParams) -> list[Run]:
    """Those that began here or whose workspace holds the caller, but none across a repository's border."""
    if params.workspace:
        return [run for run in known if run.workspace == params.workspace]
    cwd = os.path.realpath(params.cwd or "/")
    project = project_of(cwd)
    here = [run for run in known if cwd in (run.cwd, run.workspace)]
    above = [run for run in known if is_within(cwd, run.workspace) and project in (run.project, cwd)]
    return here or above or [run for run in known if is_within(run.workspace, cwd) and run.project == project]


@operation("workflow/run")
def run(context: Context, params: RunParams) -> LoggedRun:
    chosen = _chosen(context, params)
    if not (moment := standing.moment_of(context, chosen)):
        raise ForgeError("run_not_found", f"run {chosen.run} entered no stage", "Start it again with --restart.")
    decision = standing.decision_on(context, chosen, moment.progress)

    def bodies(kind: str, end: str = "AND key = ?2") -> list[Data]:
        return [msgpack.decode(row.body) for row in standing.records(context, f"{kind}:{chosen.run}", end)]

    reached = msgspec.convert(bodies("stage", "AND substr(key, length(?2) + 1, 1) = ':'"), list[Progress])
    return LoggedRun(
        **msgspec.structs.asdict(chosen),
        state=standing.state_of(moment, decision),
        decision=decision,
        receipts=receipts.read(standing.home_of(context), chosen.run),
        stages=msgspec.convert(bodies("outline")[0], list[LoggedStage]),
        data=next(iter(bodies("data")), {}),
        progress={each.stage: each for each in reached},
    )


class Paths(TypedDict):
    paths: list[str]


@operation("workflow/reads", scans=True)
def read_files(context: Context, params: RunParams) -> Paths:
    chosen = _chosen(context, params)
    moment = standing.moment_of(context, chosen)
    return {"paths": reads.read_since(context, chosen, moment.progress) if moment else []}


class WaitingStage(standing.Stage):
    project: str
    workspace: str


class Waiting(TypedDict):
    waiting: list[WaitingStage]


@operation("workflow/waiting")
def waiting(context: Context, params: ProjectParams) -> Waiting:
    project, found = params.only_project, list[WaitingStage]()
    for each, _ in standing.runs(context):
        moment = each.phase == "active" and project in (None, each.project) and standing.moment_of(context, each)
        if not moment or moment.index is None:
            continue
        decision, verdict = standing.decision_on(context, each, moment.progress), moment.progress.verdict
        shown = standing.described(each, moment, decision)
        asked_again = decision and verdict and verdict.passed and verdict.order > decision.order
        if shown["state"] == "awaiting_approval" or (shown["state"] == "rejected" and asked_again):
            found.append({**shown, "project": each.project, "workspace": each.workspace})
    return {"waiting": found}
