"""Finds what is wrong with a workflow's checkers. It constructs them, and runs none."""

import inspect
import os
from contextlib import suppress
from functools import cache
from typing import Any, TypedDict

import msgspec

from forge.actions.workflows.checkers import catalog
from forge.actions.workflows.definition import Stage, Use, Workflow, load
from forge.actions.workflows.executor import Executor, folders_of
from forge.actions.workflows.fields import Fields
from forge.actions.workflows.status import Entry
from forge.config.errors import ForgeError
from forge.config.spelling import closest
from forge.events.client.shapes import Json
from forge.projections.workflows.records import Launch


class Described(Entry):
    name: str
    checkers: list[str]


class Validated(TypedDict):
    ok: bool
    valid: bool
    workflow: str
    mission: str
    prompt: str
    total: int
    stages: list[Described]
    issues: list[Json]  # each a Problem


def validate(home: str, launch: Launch) -> Validated:
    from forge.actions.workflows import trust

    flow, allowed = None, None
    if not (launch.py_paths or launch.variables):
        with suppress(ForgeError):
            trusted = load(trust.launch_for(home, launch.workflow, launch.workspace))
            flow, allowed = trusted, trust.require(home, trusted)
    flow = flow or load(launch._replace(variables={"DUT": "DUT_TEST"} | launch.variables))
    gated = examine(Executor(flow, allowed), installed_too=allowed is not None)
    problems = sorted(flow.source.problems, key=lambda problem: problem[:3])
    return {
        "ok": not flow.errors,
        "valid": not flow.errors,
        "workflow": launch.workflow,
        "mission": flow.mission,
        "prompt": flow.prompt,
        "total": len(flow.stages),
        "stages": [
            {
                "index": index,
                "name": stage.names[-1],
                "title": stage.title,
                "skipped": stage.skip,
                "needsHumanCheck": stage.gated or stage.title in gated,
                "checkers": [use.clss for use in stage.checkers],
            }
            for index, stage in enumerate(flow.stages)
        ],
        "issues": [problem._asdict() for problem in problems],
    }


def examine(executor: Executor, installed_too: bool = True) -> set[str]:
    """Report to the workflow's source. Returns the titles of the stages whose custom checkers ask for a person."""
    flow, custom = executor.flow, []
    for stage in flow.stages:
        examine_built_ins(flow, stage)
        uses = [use for use in stage.checkers if catalog.is_custom(use.clss)]
        custom += [(stage, use) for use in uses if _may_import(flow, use, installed_too)]
    gated = set()
    for (stage, use), outcome in zip(custom, executor.construct(custom) if custom else (), strict=True):
        if not outcome.passed:
            flow.source.report((*use.at, "clss"), f"{use.clss} cannot be set up: {outcome.result['error']}")
        elif outcome.gated:
            gated.add(stage.title)
    return gated


def _may_import(flow: Workflow, use: Use, installed_too: bool) -> bool:
    from forge.actions.workflows import code

    module, at, named = use.module, (*use.at, "clss"), flow.launch.py_paths
    if not all(part.isidentifier() for part in use.clss.split(".")):
        flow.source.report(at, f"{use.clss} is not of the form module.Class")
        return False
    for path in named:
        files = code.module_files(module, folders_of([path]))
        if files and (os.path.isdir(path) or path in files):
            return True
    if code.is_installed(module):
        if not installed_too:
            flow.source.report(at, f"{use.clss} was not imported, as it is neither named nor trusted", "warning")
        return installed_too
    near = (os.path.dirname(flow.launch.workflow), flow.launch.workspace)
    folder = next((each for each in near if code.module_files(module, [each])), "PATH")
    flow.source.report(at, f"the custom checker {use.clss} is missing; give --append-py-path {folder}")
    return False


def examine_built_ins(flow: Workflow, stage: Stage) -> None:
    for use in stage.checkers:
        name = use.class_name
        if name in catalog.BUILT_IN and not catalog.is_custom(use.clss):
            _examine_arguments(catalog.provided(name), Fields(flow.source, use.args, (*use.at, "args")))
        elif use.clss and not catalog.is_custom(use.clss):
            close = closest(name, catalog.BUILT_IN, 0.85)
            advice = f"did you mean {close}?" if close else "a custom one is named as module.Class"
            flow.source.report((*use.at, "clss"), f"the checker {use.clss} is missing: it is not built in; {advice}")


@cache
def _parameters(kind: Any) -> dict[str, inspect.Parameter]:
    every = inspect.signature(kind).parameters
    return {name: each for name, each in every.items() if each.kind is not each.VAR_KEYWORD}


def _examine_arguments(kind: Any, args: Fields) -> None:
    parameters, problems = _parameters(kind), args.source.problems
    before = len(problems)
    args.allow([*parameters, "need_human_check"])
    for name, parameter in parameters.items():
        if name in args.values:
            try:
                args.values[name] = msgspec.convert(args.values[name], parameter.annotation, strict=False)
            except msgspec.ValidationError as error:
                args.report(name, str(error).replace("`$", f"`{name}"))
        elif parameter.default is parameter.empty:
            args.source.report(args.at, f"{kind.__name__} needs the argument `{name}`")
    if not any(problem.severity == "error" for problem in problems[before:]):
        try:
            kind(**args.values)
        except (ValueError, TypeError) as error:
            args.source.report(args.at, f"{kind.__name__}: {error}")
