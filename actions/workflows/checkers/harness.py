"""Takes one checker through its life, in whichever process. Its outcome is JSON, so that it can leave that one."""

import inspect
import traceback
from typing import Any

from forge.actions.workflows.checkers.base import Checker, Job, Outcome, Surroundings
from forge.actions.workflows.values import plain

_BATCH_LISTS = ("source_task_list", "gen_task_list", "tbd_task_list")


def perform(job: Job, kind: Any, around: Surroundings) -> Outcome:
    try:
        return Outcome(*plain(_perform(job, kind, around)))
    except (Exception, SystemExit) as error:
        if isinstance(error, SystemExit) and issubclass(kind, Checker) and kind.__module__.startswith("forge."):
            raise  # The caller is being stopped.
        return crashed(error)


def crashed(error: BaseException) -> Outcome:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
    details = "".join(traceback.format_list(frames[-10:]))
    return Outcome(False, plain({"error": f"{type(error).__name__}: {error}", "details": details}))


def _perform(job: Job, kind: Any, around: Surroundings) -> Outcome:
    checker = kind(**_accepted(kind, {"cfg": around.cfg}) | job.args)
    _call(checker, "set_extra", **job.extra_args)
    _call(checker, "set_workspace", around.workspace)
    outcome = Outcome(True, None)
    if job.mode != "construct":
        batches = {f"batch:{job.key}:{each.name}": each for each in getattr(checker, "_batches", ())}
        for key, batch in batches.items():
            vars(batch).update(around.data.get(key, {}))
        _call(checker, "set_stage", around)
        _call(checker, "set_stage_manager", around)
        _call(checker, "on_init")
        if job.mode == "check":
            outcome = _checked(checker, job.call or {})
        around.data |= {key: {name: getattr(each, name) for name in _BATCH_LISTS} for key, each in batches.items()}
        fills = _call(checker, "get_template_data") or {}
        outcome = outcome._replace(fills={name: str(value) for name, value in fills.items()}, data=around.data)
    gated = bool(job.args.get("need_human_check") or _call(checker, "is_human_check_needed"))
    return outcome._replace(gated=gated, progressed=around.progressed)


def _checked(checker: Any, call: dict[str, Any]) -> Outcome:
    returned = checker.do_check(**_accepted(checker.do_check, call))
    if not isinstance(returned, tuple | list) or len(returned) != 2:
        raise TypeError(f"do_check must return (passed, result), not {returned!r:.200}")
    note = _call(checker, "get_default_message_pass" if returned[0] else "get_default_message_fail")
    return Outcome(bool(returned[0]), returned[1], note)


def _call(checker: Any, method: str, /, *values: Any, **named: Any) -> Any:
    """A class with a `do_check` need not derive from Checker."""
    if method == "set_workspace" and not hasattr(checker, method):
        checker.workspace = values[0]
    return getattr(checker, method)(*values, **named) if hasattr(checker, method) else None


def _accepted(function: Any, offered: dict[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters
    if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        return offered
    return {name: value for name, value in offered.items() if name in parameters}
