"""Stands in for the `ucagent` package in a custom checker's process."""

import json
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from forge.actions.workflows import patterns
from forge.actions.workflows.checkers.catalog import provided
from forge.actions.workflows.checkers.values import map_texts
from forge.projections.workflows.placeholders import filled

_CHECKERS = ("", ".base", ".bash_script", ".file_markdown", ".unity_test")
_MODULES = (
    *(f"ucagent{package}.checkers{module}" for package in ("", ".core") for module in _CHECKERS),
    *(f"ucagent.util{module}" for module in ("", ".config", ".functions", ".log")),
    *("ucagent", "ucagent.core"),
)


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


def install() -> None:
    for name in sorted(_MODULES):
        module = sys.modules[name] = ModuleType(name)
        vars(module).update(_FUNCTIONS.get(name, {}), __getattr__=provided, __path__=[])
        if parent := name.rpartition(".")[0]:
            setattr(sys.modules[parent], name.rpartition(".")[2], module)
