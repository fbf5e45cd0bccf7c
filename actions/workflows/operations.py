"""The actions of `workflow`. Agents get no variables and no paths to code: those come with the user's trust."""

import os
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, TypedDict

import msgspec

from forge.actions.workflows import runs
from forge.actions.workspace import Workspace, require_person
from forge.config.errors import ForgeError, UsageError
from forge.events.model import Count
from forge.events.operation import Cli, Command, Group, Mcp, Tool, operation
from forge.projections.workflows.records import Launch

if TYPE_CHECKING:  # Each action loads only what it needs.
    from forge.actions.workflows.gate import Decided
    from forge.actions.workflows.moves import Checked, Completed
    from forge.actions.workflows.status import Standing
    from forge.actions.workflows.trust import Trust
    from forge.actions.workflows.validation import Validated

_MAX_JOURNAL_CHARS = 10_000
_INDEX = Cli("the stage, counted from 0")
_CODE = Cli("a folder or a file with custom checkers; may be repeated", "PATH", "--append-py-path -app")


class Which(msgspec.Struct, kw_only=True):
    """Words after the action are sorted into the file and, where an action has them, the index and the text."""

    words: Annotated[list[str], Cli("the workflow's FILE", word=True)] = []
    config: Annotated[str | None, Cli("the workflow's file", "FILE"), Mcp("file")] = None
    py_paths: Annotated[list[str], _CODE] = []
    workspace: Annotated[str | None, Cli("the folder to work in (default: this one)", "DIR")] = None
    run: Annotated[str | None, Cli("which run, where there are several", "ID")] = None
    file_comes_first: ClassVar[bool] = False

    def __post_init__(self) -> None:
        words = list(self.words)
        if words and not self.config and words[0].endswith((".yaml", ".yml")) and os.path.isfile(words[0]):
            self.config = words.pop(0)
        if words and getattr(self, "index", 0) is None and words[0].isdecimal():
            msgspec.structs.force_setattr(self, "index", int(words.pop(0)[:12]))
        if words and getattr(self, "message", "") is None:
            msgspec.structs.force_setattr(self, "message", " ".join(words))
        elif words and not self.config and not self.file_comes_first and not words[1:]:
            self.config = words[0]
        elif words and not (self.file_comes_first and getattr(self, "index", 0) is None):
            raise UsageError(f"unexpected argument {words[-1]!r}")


class Launching(Which, kw_only=True):
    dut: Annotated[str | None, Cli("the value of {DUT} (default: the workspace's name)", "NAME")] = None
    out: Annotated[str | None, Cli("the value of {OUT} (default: unity_test)", "DIR")] = None
    var: Annotated[list[str], Cli("the value of {NAME}; may be repeated", "NAME=VALUE")] = []


def _real(workspace: Workspace, path: str | None) -> str | None:
    if path and "\0" in path:
        raise UsageError("`file` is not a path")
    return path and os.path.realpath(os.path.join(workspace.cwd, os.path.expanduser(path)))


def _name_session_in_full(workspace: Workspace) -> None:
    if workspace.session_is_named and not workspace.through_mcp:
        workspace.session = workspace.ask("session", session=workspace.session)["id"]


def _choice(workspace: Workspace, given: Which) -> runs.Choice:
    _name_session_in_full(workspace)
    real = partial(_real, workspace)
    choice = runs.Choice(given.run, real(given.config), real(given.workspace), workspace.session)
    is_launch = isinstance(given, Launching)
    if given.py_paths and not is_launch and {*map(real, given.py_paths)} - {*choice.find(workspace.ask, True).py_paths}:
        raise UsageError("a run keeps the --append-py-path that it began with; `start --restart` changes it")
    return choice


def _launch(workspace: Workspace, given: Launching) -> Launch:
    if not (file := _real(workspace, given.config)):
        raise UsageError("give the workflow's file")
    if wrong := [each for each in given.var if not each.partition("=")[0].isidentifier() or "=" not in each]:
        raise UsageError(f"--var takes NAME=VALUE, not {wrong[0]!r}")
    variables = dict(each.split("=", 1) for each in given.var)
    variables |= {name: value for name, value in (("DUT", given.dut), ("OUT", given.out)) if value is not None}
    folder, *paths = (_real(workspace, path) or "" for path in (given.workspace or ".", *given.py_paths))
    if absent := [path for path in (os.path.join(folder, ""), *paths) if not os.path.exists(path)]:
        raise ForgeError("not_found", f"cannot find {absent[0]}", "Check the path.")
    return Launch(file, folder, variables, paths)


def _require_person(action: str) -> None:
    require_person(
        f"workflow {action}", f"Ask the user to run `forge-cli workflow {action}` in a terminal of their own."
    )


class Validating(Launching, kw_only=True):
    emulate_config: Annotated[bool, Cli("UCAgent's name for this action")] = False


@operation(command="workflow validate", session="optional")
def validate(workspace: Workspace, given: Validating) -> "Validated":
    from forge.actions.workflows.validation import validate

    return validate(workspace.client.home.root, _launch(workspace, given))


class Starting(Launching, kw_only=True):
    restart: Annotated[bool, Cli("stop the active run and begin anew")] = False


_ABOUT = "Staged YAML workflow: start a trusted file, then check and complete each stage. journal keeps a note."


@operation(
    command="workflow start",
    tool=Tool("workflow start", _ABOUT, reaches_out=True, asks=True),
    writes=True,
    session="optional",
)
def start(workspace: Workspace, given: Starting) -> "Standing":
    from forge.actions.workflows import moves, trust

    _name_session_in_full(workspace)
    launch = _launch(workspace, given)
    if workspace.through_mcp:
        launch = trust.launch_for(workspace.client.home.root, launch.workflow, launch.workspace)
    return moves.start(workspace, launch, given.restart)


_SUMMARY = "work through stages that advance only when their checks pass"


@operation(
    command=Command("workflow status", _SUMMARY, Group.LONG_WORK, is_default=True, names_action=True),
    tool="workflow status",
    session="optional",
)
def status(workspace: Workspace, given: Which) -> "Standing":
    from forge.actions.workflows.status import status

    return status(workspace, _choice(workspace, given))


class Checking(Which, kw_only=True):
    stage_args: Annotated[
        str | dict[str, Any] | None,
        Cli("a JSON object for the checkers", "JSON"),
        Mcp(hint='JSON, as {"full_output":true}'),
    ] = None
    full_output: Annotated[bool, Cli("give the raw result beside the summary")] = False
    timeout: Annotated[Count, Cli("the seconds that each may take", "S"), Mcp()] = 0


@operation(command="workflow check", tool="workflow check", writes=True, session="optional")
def check(workspace: Workspace, given: Checking, complete: bool = False) -> "Checked | Completed":
    from forge.actions.workflows.moves import check

    return check(workspace, _choice(workspace, given), complete, given.stage_args, given.timeout, given.full_output)


@operation(command="workflow complete", tool="workflow complete", writes=True, session="optional")
def complete(workspace: Workspace, given: Checking) -> "Checked | Completed":
    return check(workspace, given, complete=True)


class Going(Which, kw_only=True):
    file_comes_first = True
    words: Annotated[list[str], Cli("[FILE] INDEX", word=True)] = []
    index: Annotated[Count | None, _INDEX, Mcp(required=True)] = None


@operation(command="workflow goto", tool="workflow goto", writes=True, session="optional")
def goto(workspace: Workspace, given: Going) -> "Standing":
    from forge.actions.workflows.moves import goto

    if given.index is None:
        raise UsageError("`workflow goto` needs a stage's index, as `workflow status` shows it")
    return goto(workspace, _choice(workspace, given), given.index)


class Noting(Which, kw_only=True):
    words: Annotated[list[str], Cli("[FILE] [TEXT]", word=True)] = []
    message: Annotated[str | None, Cli("the text", "TEXT"), Mcp("text")] = None


class Journal(TypedDict):
    index: int
    title: str
    journal: str


class Journals(TypedDict):
    run: str
    journals: list[Journal]


@operation(command="workflow journal", tool="workflow journal", writes=("message",), session="optional")
def journal(workspace: Workspace, given: Noting) -> Journals:
    choice, text = _choice(workspace, given), given.message
    if text is not None and not 0 < len(text.strip()) <= _MAX_JOURNAL_CHARS:
        raise ForgeError(
            "invalid_params", f"a journal has 1 to {_MAX_JOURNAL_CHARS:,} characters", "Write a short note."
        )
    run = runs.Run(workspace.ask, choice.find(workspace.ask, guess=text is None), None)
    texts = {run.current(): text} if text else {index: run.progress(index).journal for index in range(len(run.stages))}
    if text:
        workspace.decide(
            [runs.event(workspace, "stage/journal", run.id, stage=run.stages[run.current()].id, text=text)]
        )
    noted = [Journal(index=index, title=run.title(index), journal=each) for index, each in texts.items() if each]
    return {"run": run.id, "journals": noted}


class Deciding(Noting, kw_only=True):
    index: Annotated[Count | None, _INDEX] = None


@operation(command="workflow approve", writes=True, session="optional")
def approve(workspace: Workspace, given: Deciding, approved: bool = True) -> "Decided":
    from forge.actions.workflows.gate import decide

    _require_person("approve" if approved else "reject")
    run = runs.Run(workspace.ask, _choice(workspace, given).find(workspace.ask), None)
    return decide(
        workspace, run.id, run.current() if given.index is None else given.index, approved, given.message or ""
    )


@operation(command="workflow reject", writes=True, session="optional")
def reject(workspace: Workspace, given: Deciding) -> "Decided":
    return approve(workspace, given, approved=False)


class Trusting(Launching, kw_only=True):
    revoke: Annotated[bool, Cli("withdraw it")] = False


@operation(command="workflow trust", writes=True, session="optional")
def trust(workspace: Workspace, given: Trusting) -> "Trust":
    from forge.actions.workflows import trust
    from forge.actions.workflows.driver import executor_for
    from forge.actions.workflows.moves import active_run, require_loggable
    from forge.actions.workflows.validation import examine

    if not given.revoke:
        _require_person("trust")
    choice, home = _choice(workspace, given), workspace.client.home.root
    given.config = given.config or choice.find(workspace.ask).workflow
    launch, in_place = _launch(workspace, given), bool(given.workspace)
    if given.revoke:
        return trust.revoke(workspace, launch.workflow)
    if not (launch.variables or launch.py_paths):
        # Trusting an edited workflow again needs no options: they are those of its run, or of the last time.
        active = active_run(workspace, launch.workflow, choice.workspace)
        earlier = active.launch if active else trust.launch_for(home, launch.workflow, launch.workspace)
        earlier = earlier._replace(workspace=launch.workspace) if in_place else earlier
        launch, in_place = earlier, in_place or earlier.workspace != launch.workspace
    require_loggable(launch)
    examine(loaded := executor_for(workspace, launch))
    return trust.grant(workspace, loaded.flow.require_valid(), in_place)


class Stopped(TypedDict):
    run: str
    workflow: str
    stopped: bool


@operation(command="workflow stop", writes=True, session="optional")
def stop(workspace: Workspace, given: Which) -> Stopped:
    logged = _choice(workspace, given).find(workspace.ask)
    if logged.phase != "active":
        raise ForgeError("run_ended", f"run {logged.run} has {logged.phase} already")
    with runs.alone(workspace, logged.run):  # A call that is still working would go on to enter the next stage.
        workspace.decide([runs.event(workspace, "workflow/stopped", logged.run)])
    return {"run": logged.run, "workflow": logged.workflow, "stopped": True}
