"""The built-in checkers by name. Each module loads when it is needed."""

from importlib import import_module
from typing import Any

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


def is_custom(clss: str) -> bool:
    return "." in clss and not clss.startswith("ucagent.")


def provided(name: str) -> Any:
    """A built-in checker, or something that custom ones build on."""
    if not (module := BUILT_IN.get(name) or _BASES.get(name)):
        raise AttributeError(f"forge does not provide UCAgent's {name}")
    return getattr(import_module(f"{__package__}.{module}"), name)
