from __future__ import annotations

import os

from forge.cli.arguments import UsageError
from forge.cli.asking import Asker, caller
from forge.config.errors import ForgeError
from forge.config.paths import Home, host_sessions, is_agents_shell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace

    from forge.actions.workflows.runs import Choice
    from forge.actions.workspace import Workspace
    from forge.events.client.shapes import Json
    from forge.projections.workflows.records import Launch

_WITH_TEXT = ("journal", "approve", "reject")
_LAUNCHING = ("validate", "start", "trust")
# Options that only some actions take. Ignoring one would let a caller believe that it had an effect.
_ONLY_FOR = {
    **dict.fromkeys(("dut", "out", "var"), _LAUNCHING),
    **dict.fromkeys(("stage_args", "full_output", "timeout"), ("check", "complete")),
    "restart": ("start",),
    "revoke": ("trust",),
    "index": ("goto", "approve", "reject"),
    "message": _WITH_TEXT,
}


def workflow(args: Namespace) -> Json:
    action = args.action = args.action or ("validate" if args.emulate_config else "status")
    if args.emulate_config and action != "validate":
        raise _usage(f"--emulate-config means `validate`, not `{action}`")
    for option, actions in _ONLY_FOR.items():
        if action not in actions and (value := getattr(args, option)) is not False and value not in (None, []):
            raise _usage(f"--{option.replace('_', '-')} is for {' and '.join(actions)}")
    _place_words(args)
    if args.py_paths and action not in _LAUNCHING:
        logged = _choice(args).find(Asker().ask, guess=True)
        if not set(map(_real, args.py_paths)) <= set(logged.py_paths):
            raise _usage("a run keeps the --append-py-path that it began with; `start --restart` changes it")
    if action in ("approve", "reject") or (action == "trust" and not args.revoke):
        _require_person(action)
    return {"action": action} | _ACTIONS[action](args)


def _usage(message: str) -> UsageError:
    return UsageError("usage", message, "See `forge-cli workflow --help`.")


def _place_words(args: Namespace) -> None:
    """Sort the words after the action into the file, the index and the text."""
    words = list(args.words)
    if words and not args.config and words[0].endswith((".yaml", ".yml")) and os.path.isfile(words[0]):
        args.config = words.pop(0)
    if words and args.action in _ONLY_FOR["index"] and args.index is None and words[0].isdecimal():
        args.index = int(words.pop(0)[:12])
    if words and args.action in _WITH_TEXT and args.message is None:
        args.message, words = " ".join(words), []
    if words and not args.config and args.action != "goto":
        args.config = words.pop(0)
    if args.action == "goto" and args.index is None:
        raise _usage("`workflow goto` needs a stage's index, as `workflow status` shows it")
    if words:
        raise _usage(f"unexpected argument {words[0]!r}")


def _require_person(action: str) -> None:
    if is_agents_shell():
        next_action = f"Ask the user to run `forge-cli workflow {action}` in a terminal of their own."
        raise ForgeError("needs_a_person", f"`workflow {action}` is refused in an agent's shell", next_action)


def _real(path: str | None) -> str | None:
    return path and os.path.realpath(os.path.expanduser(path))


def _workspace(args: Namespace) -> Workspace:
    from forge.actions.workspace import Workspace

    return Workspace(caller()["cwd"], _session(args))


def _session(args: Namespace) -> str | None:
    if args.session:
        return str(Asker().ask("session", session=args.session)["id"])
    return inherited[0] if len(inherited := host_sessions()) == 1 else None


def _choice(args: Namespace) -> Choice:
    from forge.actions.workflows.runs import Choice

    return Choice(args.run, _real(args.config), _real(args.workspace), _session(args))


def _launch(args: Namespace) -> Launch:
    from forge.projections.workflows.records import Launch

    if not args.config:
        raise _usage(f"`workflow {args.action}` needs the workflow's file")
    if wrong := [given for given in args.var if not given.partition("=")[0].isidentifier() or "=" not in given]:
        raise _usage(f"--var takes NAME=VALUE, not {wrong[0]!r}")
    variables = dict(given.split("=", 1) for given in args.var)
    variables |= {name: value for name, value in (("DUT", args.dut), ("OUT", args.out)) if value is not None}
    folder, paths = _real(args.workspace or caller()["cwd"]) or "/", [_real(path) or "" for path in args.py_paths]
    if absent := [path for path in (os.path.join(folder, ""), *paths) if not os.path.exists(path)]:
        raise ForgeError("not_found", f"cannot find {absent[0]}", "Check the path.")
    return Launch(_real(args.config) or "", folder, variables, paths)


def _validate(args: Namespace) -> Json:
    from forge.actions.workflows.validation import validate

    return validate(Home().root, _launch(args))


def _start(args: Namespace) -> Json:
    from forge.actions.workflows.moves import start

    return start(_workspace(args), _launch(args), args.restart)


def _status(args: Namespace) -> Json:
    from forge.actions.workflows.status import status

    return status(Asker().ask, _choice(args))


def _check(args: Namespace) -> Json:
    from forge.actions.workflows.checking import split_stage_args
    from forge.actions.workflows.moves import check

    given, full_output = split_stage_args(args.stage_args)
    given["full_output"] = full_output or args.full_output
    return check(_workspace(args), _choice(args), args.action == "complete", given, args.timeout or 0)


def _goto(args: Namespace) -> Json:
    from forge.actions.workflows.moves import goto

    return goto(_workspace(args), _choice(args), args.index)


def _journal(args: Namespace) -> Json:
    from forge.actions.workflows import notes

    if args.message is None:
        return notes.journals(Asker().ask, _choice(args))
    return notes.write_journal(_workspace(args), _choice(args), args.message)


def _decide(args: Namespace) -> Json:
    from forge.actions.workflows.gate import decide
    from forge.actions.workflows.runs import Run

    workspace = _workspace(args)
    run = Run(workspace.ask, _choice(args).find(workspace.ask), None)
    index = run.current() if args.index is None else args.index
    return decide(workspace, run.id, index, args.action == "approve", args.message or "")


def _trust(args: Namespace) -> Json:
    from forge.actions.workflows import trust
    from forge.actions.workflows.driver import executor_for
    from forge.actions.workflows.moves import active_run, require_loggable
    from forge.actions.workflows.validation import examine

    workspace = _workspace(args)
    args.config = args.config or _choice(args).find(workspace.ask).workflow
    launch, in_place = _launch(args), bool(args.workspace)
    if args.revoke:
        return trust.revoke(workspace, launch.workflow)
    if not (launch.variables or launch.py_paths):
        # Trusting an edited workflow again needs no options: they are those of its run, or of the last time.
        active = active_run(workspace, launch.workflow, _real(args.workspace))
        earlier = active.launch if active else trust.launch_for(Home().root, launch.workflow, launch.workspace)
        earlier = earlier._replace(workspace=launch.workspace) if in_place else earlier
        launch, in_place = earlier, in_place or earlier.workspace != launch.workspace
    require_loggable(launch)
    examine(loaded := executor_for(workspace, launch, needs_trust=False))
    return trust.grant(workspace, loaded.flow.require_valid(), in_place)


def _stop(args: Namespace) -> Json:
    from forge.actions.workflows.notes import stop

    return stop(_workspace(args), _choice(args))


_ACTIONS = {
    "validate": _validate,
    "start": _start,
    "status": _status,
    "check": _check,
    "complete": _check,
    "goto": _goto,
    "journal": _journal,
    "approve": _decide,
    "reject": _decide,
    "trust": _trust,
    "stop": _stop,
}
