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
_BASES = {"Checker": "base", "Config": "base", "BatchFileProcess": "batches", "UnityChipBatchTask": "batches"}


def is_custom(clss: str) -> bool:
    return "." in clss and not clss.startswith("ucagent.")


def provided(name: str) -> Any:
    """A built-in checker, or a class that custom ones build on."""
    if not (module := BUILT_IN.get(name) or _BASES.get(name)):
        raise AttributeError(f"forge does not provide UCAgent's {name}")
    return getattr(import_module(f"{__package__}.{module}"), name)
