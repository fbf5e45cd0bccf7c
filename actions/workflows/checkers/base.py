"""What a checker is. The names are UCAgent's, so that checkers written for it run unchanged."""

import json
import os
import threading
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Self

Result = tuple[bool, Any]
# For `add_cb`: the methods after which a callback runs.
CB_KEY_SET_WORKSPACE, CB_KEY_SET_STAGE = "after_set_workspace", "after_set_stage"
CB_KEY_SET_STAGE_MANAGER, CB_KEY_ON_INIT = "after_set_stage_manager", "after_on_init"


class Config(dict[str, Any]):
    """The workflow's document, as a checker's `cfg`."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self.get_value(name, Config())

    def get_value(self, path: str, default: Any = None) -> Any:
        found: Any = self
        for name in path.split("."):
            if not isinstance(found, dict) or name not in found:
                return default
            found = found[name]
        return Config(found) if isinstance(found, dict) else found

    def has_attr(self, name: str) -> bool:
        return name in self

    def as_dict(self) -> dict[str, Any]:
        return dict(self)


class Job(NamedTuple):
    """One checker, and how far to take it: `construct` for validation, `enter` when its stage begins, or `check`."""

    mode: Literal["construct", "enter", "check"]
    stage: str
    title: str
    clss: str
    args: dict[str, Any]
    extra_args: dict[str, Any]
    key: str = ""  # under which its batches are saved
    call: dict[str, Any] | None = None  # what `do_check` is offered


class Shared(NamedTuple):
    """What all the jobs of a run have."""

    workspace: str
    seconds: float
    cfg: dict[str, Any]
    data: dict[str, Any]


class Outcome(NamedTuple):
    """Of one job."""

    passed: bool
    result: Any
    note: Any = None
    gated: bool = False  # it asks for a person's approval
    progressed: bool = False  # it moved on to a further batch
    fills: dict[str, str] = {}
    data: dict[str, Any] | None = None


class Surroundings:
    """What a checker has as both `stage` and `stage_manager`."""

    def __init__(
        self, job: Job, shared: Shared, reads: Callable[[], list[str]], cancelled: threading.Event | None = None
    ) -> None:
        self.name, self._title, self.reads, self.cancelled = job.stage, job.title, reads, cancelled
        self.workspace, self.seconds, self.data = shared.workspace, shared.seconds, shared.data
        self.cfg, self.progressed = Config(shared.cfg), False

    def title(self) -> str:
        return self._title

    def get_current_stage(self) -> Self:
        return self

    def get_data(self, key: str, default: Any = None) -> Any:
        return self.data.get(key, default)

    def set_data(self, key: str, value: Any) -> None:
        self.data[key] = value

    def reset_continue_fail_count_with_batch_pass(self) -> None:
        self.progressed = True


class Checker:
    """Subclasses often leave `__init__` uncalled, so the defaults are the class's."""

    workspace: str = ""
    dut_name: str | None = None
    stage: Surroundings = None  # type: ignore[assignment]
    stage_manager: Surroundings = None  # type: ignore[assignment]
    _need_human_check = False
    _is_init = False

    def __init__(self, **_: Any) -> None:
        pass

    def do_check(self, *_: Any, **__: Any) -> Result:
        raise NotImplementedError(f"{type(self).__name__} has no do_check")

    def check(self, *values: Any, **named: Any) -> Result:
        return self.do_check(*values, **named)

    def on_init(self) -> Self:
        self._is_init = True
        return self._called_back(CB_KEY_ON_INIT)

    def add_cb(self, key: str, cb: Callable[[Self], object]) -> None:
        vars(self).setdefault("_callbacks", {}).setdefault(key, []).append(cb)

    def _called_back(self, key: str) -> Self:
        for callback in vars(self).get("_callbacks", {}).get(key, ()):
            callback(self)
        return self

    def get_template_data(self) -> dict[str, Any] | None:
        """Values for placeholders in the stage's description and task."""
        return None

    def set_human_check_needed(self, need: bool) -> None:
        self._need_human_check = need

    def is_human_check_needed(self) -> bool:
        return self._need_human_check

    def set_workspace(self, workspace: str) -> Self:
        self.workspace = os.path.abspath(workspace)
        return self._called_back(CB_KEY_SET_WORKSPACE)

    def set_stage(self, stage: Surroundings) -> Self:
        self.stage = stage
        return self._called_back(CB_KEY_SET_STAGE)

    def get_stage(self) -> Surroundings:
        return self.stage

    def set_stage_manager(self, manager: Surroundings) -> Self:
        self.stage_manager = manager
        return self._called_back(CB_KEY_SET_STAGE_MANAGER)

    def set_extra(self, **extra: Any) -> Self:
        for name, value in extra.items():
            if hasattr(self, name):
                raise ValueError(f"`extra_args` may not replace the attribute `{name}`")
            setattr(self, name, value)
        return self

    def set_check_process(self, process: object, timeout: object) -> Self:
        """Needs to do nothing, as the checker's whole process group is stopped with it."""
        return self

    def update_dut_name(self, cfg: dict[str, Any]) -> None:
        self.dut_name = cfg.get("_temp_cfg", {}).get("DUT")

    def get_default_message_pass(self) -> str | None:
        return getattr(self, "pass_msg", None)

    def get_default_message_fail(self) -> str | None:
        return getattr(self, "fail_msg", None)

    def get_path(self, path: str) -> str:
        return os.path.abspath(os.path.join(self.workspace, relative(path)))

    def get_relative_path(self, path: str, target: str | None = None) -> str:
        return os.path.relpath(self.get_path(path), self.get_path(target or ""))

    def smanager_get_value(self, key: str, default: Any = None) -> Any:
        return self.stage_manager.get_data(key, default)

    def smanager_set_value(self, key: str, value: Any) -> None:
        self.stage_manager.set_data(key, value)

    def reset_continue_fail_count_with_batch_pass(self) -> None:
        self.stage.reset_continue_fail_count_with_batch_pass()


class NopChecker(Checker):
    def do_check(self, *_: Any, **__: Any) -> Result:
        return True, {"message": "There is nothing to check."}


class HumanChecker(NopChecker):
    def is_human_check_needed(self) -> bool:
        return True


def format_stage_args_examples(tool_name: str, stage_args: Any) -> tuple[str, ...]:
    """A call with the arguments as an object, and one with them as a string."""
    written = json.dumps(stage_args, ensure_ascii=False)
    return tuple(f"{tool_name}(stage_args={each})" for each in (written, json.dumps(written, ensure_ascii=False)))


def relative(path: str) -> str:
    if os.path.isabs(path):
        raise ValueError(f"{path} must be relative to the workspace")
    return path


def diagnosed(code: str, error: str, next_action: str, **more: Any) -> Result:
    return False, {"error_code": code, "error": error, "next_action": next_action, **more}


def missing(*paths: str) -> Result:
    named = ", ".join(paths)
    error = f"{named} {'does' if len(paths) == 1 else 'do'} not exist."
    return diagnosed("REQUIRED_FILE_MISSING", error, f"Create {named}, then check again.", artifact=paths[0])
