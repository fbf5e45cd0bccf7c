"""The built-in checkers by name, and the stand-in for the `ucagent` package. Each module loads when it is needed."""

import json
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from forge.actions.workflows import patterns
from forge.projections.text import filled, map_texts

BUILT_IN = {
    "NopChecker": "base",
    "HumanChecker": "base",
    "OrginFileMustExistChecker": "files",
    "FilesMustNotExist": "files",
    "WalkFilesOneByOne": "batches",
    "MarkDownHeadChecker": "markdown",
    "BatchMarkDownHeadChecker": "markdown",
    "MarkdownFileChecker": "markdown",
    "UnityChipCheckerMarkdownFileFormat": "markdown",
    "BashScriptChecker": "commands",
    "UnityChipCheckerTestMustPass": "unity",
    "UnityChipCheckerDutApi": "unity",
}
_BASES = {
    **dict.fromkeys(("Checker", "Config", "format_stage_args_examples"), "base"),
    **{f"CB_KEY_{name}": "base" for name in ("SET_WORKSPACE", "SET_STAGE", "SET_STAGE_MANAGER", "ON_INIT")},
    **dict.fromkeys(("BatchFileProcess", "UnityChipBatchTask"), "batches"),
}
_CHECKERS = ("", ".base", ".bash_script", ".file_markdown", ".unity_test")
_MODULES = (
    *(f"ucagent{package}.checkers{module}" for package in ("", ".core") for module in _CHECKERS),
    *(f"ucagent.util{module}" for module in ("", ".config", ".functions", ".log")),
    *("ucagent", "ucagent.core"),
)


def is_custom(clss: str) -> bool:
    return "." in clss and not clss.startswith("ucagent.")


def provided(name: str) -> Any:
    """A built-in checker, or something that custom ones build on."""
    if not (module := BUILT_IN.get(name) or _BASES.get(name)):
        raise AttributeError(f"forge does not provide UCAgent's {name}")
    return getattr(import_module(f"{__package__}.{module}"), name)


def _fill(value: Any, values: dict[str, Any] | None) -> Any:
    return map_texts(value, lambda text: filled(text, values or {}))


_FUNCTIONS: dict[str, dict[str, Any]] = {
    "ucagent.util.log": dict.fromkeys(("debug", "info", "warning", "error", "message"), print),
    "ucagent.util.functions": {
        "find_files_by_pattern": lambda workspace, pattern, **_: patterns.files(workspace, pattern),
        "find_files_by_glob": patterns.files,
        "render_template": _fill,
        "fill_template": _fill,
        "load_json_file": lambda path: json.loads(Path(path).read_bytes()),
    },
}


def stand_in() -> None:
    """In a custom checker's process."""
    for name in sorted(_MODULES):
        module = sys.modules[name] = ModuleType(name)
        vars(module).update(_FUNCTIONS.get(name, {}), __getattr__=provided, __path__=[])
        if parent := name.rpartition(".")[0]:
            setattr(sys.modules[parent], name.rpartition(".")[2], module)
