"""A workflow as its stages, in the order in which they run. Loading runs and imports nothing."""

import json
import os
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from forge.actions.workflows import patterns
from forge.actions.workflows.fields import Fields
from forge.actions.workflows.source import Path, Problem, Source, Unreadable
from forge.actions.workflows.values import TooLong, rendered
from forge.config.errors import ForgeError
from forge.config.version import VERSION
from forge.events.model import digest
from forge.projections.workflows.records import Launch

MAX_STAGES = 2000
_TOP_KEYS = ("mission", "stage", "include", "template_overwrite", "call_time_out", "need_journal")
_STAGE_KEYS = (
    *("name", "desc", "task", "stage", "reference_files", "output_files", "checker", "skip", "ignore"),
    *("run", "need_human_check", "need_journal", "pre_cmds", "post_cmds", "plan", "plan_task"),
    # These steer UCAgent's own model, and mean nothing here.
    *("skill_list", "force_use_skill", "experience-hook", "need_fail_llm_suggestion", "need_pass_llm_suggestion"),
)


class Use(NamedTuple):
    """One entry of a stage's `checker` list."""

    name: str
    clss: str
    args: dict[str, Any]
    extra_args: dict[str, Any]
    at: Path

    @property
    def module(self) -> str:
        return self.clss.rpartition(".")[0]

    @property
    def class_name(self) -> str:
        return self.clss.rpartition(".")[2]


class Stage(NamedTuple):
    names: tuple[str, ...]  # from the outermost group down
    title: str
    task: list[str]
    parent: "Stage | None"
    skip: bool
    need_human_check: bool
    need_journal: bool
    references: list[str]
    outputs: list[str]
    checkers: list[Use]
    pre_cmds: list[str]
    post_cmds: list[str]
    plan: str
    plan_task: str
    digest: str  # of its own keys, without its number and its children

    @property
    def gated(self) -> bool:
        asking = (use.class_name == "HumanChecker" or use.args.get("need_human_check") for use in self.checkers)
        return self.need_human_check or any(asking)


@dataclass
class Workflow:
    launch: Launch
    source: Source = field(default_factory=Source)
    config: dict[str, Any] = field(default_factory=dict)
    variables: dict[str, Any] = field(default_factory=dict)
    mission: str = ""
    prompt: str = ""
    tips: list[str] = field(default_factory=list)
    random_tips: list[str] = field(default_factory=list)
    seconds: float = 300
    stages: list[Stage] = field(default_factory=list)

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.source.problems if problem.severity == "error"]

    def require_valid(self) -> "Workflow":
        if errors := self.errors:
            more = f"\n… and {len(errors) - 5} more" if len(errors) > 5 else ""
            message = "\n".join(map(str, errors[:5])) + more
            raise ForgeError(
                "invalid_workflow", message, "Correct it; `forge-cli workflow validate` lists every problem."
            )
        return self


def load(launch: Launch) -> Workflow:
    """Whatever is wrong is in the result's `source.problems`."""
    flow = Workflow(launch)
    try:
        flow.source.read(launch.workflow)
        _resolve(flow)
    except Unreadable as error:
        flow.source.problems.append(error.args[0])
        return flow
    except TooLong as error:
        flow.source.report((), str(error))
        return flow
    top = Fields(flow.source, flow.config, ())
    top.refuse_lookalikes(_TOP_KEYS)
    mission = top.part("mission")
    prompt, tips = mission.part("prompt"), mission.part("prompt").part("tips")
    flow.mission, flow.prompt = mission.text("name") or os.path.basename(launch.workflow), prompt.text("system")
    flow.tips, flow.random_tips = tips.lines("allways") + tips.lines("always"), tips.lines("random")
    flow.seconds = top.seconds("call_time_out") or flow.seconds
    _add_stages(flow, top, top, None, "")
    if len(flow.stages) > MAX_STAGES:
        flow.source.report(("stage",), f"a workflow may have {MAX_STAGES:,} stages")
    elif all(stage.skip for stage in flow.stages) and not flow.errors:
        flow.source.report(("stage",), "there is no stage to run")
    flow.source.problems = list(dict.fromkeys(flow.source.problems))
    return flow


def _resolve(flow: Workflow) -> None:
    workspace, given = flow.launch.workspace, flow.launch.variables
    first = {
        "DUT": os.path.basename(workspace),
        "OUT": "unity_test",
        "WORKSPACE": workspace,
        "Version": VERSION,
    } | given
    config = rendered(flow.source.document, first)
    own = Fields(flow.source, config, ()).part("template_overwrite").values
    for name in sorted(own.keys() & first.keys() - given.keys()):
        message = f"this has no effect, as {{{name}}} is built in; give --var {name}=VALUE"
        flow.source.report(("template_overwrite", name), message, "warning")
    flow.variables = {"GUIDE_DOC": "Guide_Doc"} | own | first
    flow.config = rendered(config, {"GUIDE_DOC": "Guide_Doc"} | own)


def _add_stages(flow: Workflow, top: Fields, owner: Fields, parent: Stage | None, section: str) -> None:
    for number, fields in owner.parts("stage"):
        if (before := len(flow.stages)) > MAX_STAGES:
            return
        if fields.flag("ignore"):
            continue
        stage = _stage(flow, top, fields, parent, f"{section}{number}")
        _add_stages(flow, top, fields, stage, f"{section}{number}.")
        gates = stage.checkers or stage.outputs or stage.need_human_check or stage.plan_task
        if len(flow.stages) == before or gates or patterns.files(flow.launch.workspace, stage.references):
            if not stage.names[-1]:
                flow.source.report(fields.at, "a stage needs a `name`")
            flow.stages.append(stage)
        else:
            for key in filter(fields.values.get, ("pre_cmds", "post_cmds", "need_journal")):
                fields.report(key, "this has no effect on a stage that is only a group", "warning")


def _stage(flow: Workflow, top: Fields, fields: Fields, parent: Stage | None, section: str) -> Stage:
    fields.allow(_STAGE_KEYS)
    command, workspace = fields.text("run").strip(), flow.launch.workspace
    if (
        "run" in fields.values
        and not isinstance(fields.values["run"], dict | list)
        and (not command or "\0" in command)
    ):
        fields.report("run", "expected a command")
    name = fields.text("name") or command.partition("\n")[0]
    # With -e, a failure on any of several lines counts.
    run = Use("run", "BashScriptChecker", {"cmd": "/bin/sh", "arguments": ["-ec", command]}, {}, (*fields.at, "run"))
    return Stage(
        (*(parent.names if parent else ()), name),
        "-".join(filter(None, (section, name, fields.text("desc").strip()))),
        fields.lines("task") or [f"Make this command succeed: {command}"] * bool(command),
        parent,
        fields.flag("skip") or bool(parent and parent.skip),
        fields.flag("need_human_check"),
        fields.flag("need_journal", top.flag("need_journal")),
        fields.patterns("reference_files", workspace),
        fields.patterns("output_files", workspace),
        [_use(each) for _, each in fields.parts("checker")] + [run] * bool(command),
        fields.texts("pre_cmds"),
        fields.texts("post_cmds"),
        fields.text("plan") or top.text("plan"),
        fields.text("plan_task"),
        digest(json.dumps(fields.values | {"stage": None}, sort_keys=True)),
    )


def _use(fields: Fields) -> Use:
    fields.allow(("name", "clss", "args", "extra_args"))
    if not (clss := fields.text("clss")):
        fields.source.report(fields.at, "a checker needs `clss`, the name of its class")
    args = fields.part("args")
    gate = {"need_human_check": args.flag("need_human_check")} if "need_human_check" in args.values else {}
    return Use(fields.text("name") or clss, clss, args.values | gate, fields.part("extra_args").values, fields.at)
