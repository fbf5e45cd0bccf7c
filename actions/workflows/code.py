"""Finds the files that a workflow executes, without executing any."""

import ast
import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import all_suffixes
from pathlib import Path

from forge.actions.files import file_errors
from forge.actions.workflows.checkers.catalog import is_custom
from forge.actions.workflows.definition import Workflow
from forge.actions.workflows.executor import folders_of
from forge.actions.workflows.values import listed

_INTERPRETER = re.compile(r"python[\d.]*|(?:ba|z|da|k)?sh|node|deno|bun|ruby|perl|php|lua|tclsh|Rscript|source|\.")
_PREFIX = re.compile(r"\w+=.*|env|exec|time|nice|uv|poetry|run")


def module_files(module: str, folders: list[str]) -> list[str]:
    """The files that importing it runs, those of its packages first. Empty if it is not in these folders."""
    found = []
    for part in module.split("."):
        places = [os.path.join(folder, part) for folder in folders]
        candidates = (
            stem + suffix for place in places for stem in (f"{place}/__init__", place) for suffix in all_suffixes()
        )
        if file := next(filter(os.path.isfile, candidates), None):
            found.append(file)
        folders = list(filter(os.path.isdir, places))
        if not (file or folders):
            return []
    return found


def is_installed(module: str) -> bool:
    return bool(module_files(module, _own_path()))


def _own_path() -> list[str]:
    """The `sys.path` of a checker's process, which lacks the folder that `python -m` or a script puts first."""
    return sys.path if sys.flags.safe_path else sys.path[1:]


def python_files(flow: Workflow) -> list[str]:
    """The custom checkers' modules, and all that they import from the appended folders."""
    folders = folders_of(flow.launch.py_paths)
    modules = {use.module for stage in flow.stages for use in stage.checkers if is_custom(use.clss)}
    pending = [file for module in modules for places in (folders, _own_path()) for file in module_files(module, places)]
    found = set()
    while pending:
        if (file := pending.pop()) not in found:
            found.add(file)
            for module, level in _imports(file):
                above = [str(each) for each in Path(file).parents[level - 1 : level]] if level else folders
                pending += module_files(module, above)
    return sorted(found)


def _imports(file: str) -> Iterator[tuple[str, int]]:
    try:
        tree = ast.parse(Path(file).read_bytes())
    except (SyntaxError, ValueError, OSError, RecursionError, MemoryError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, 0) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module or "__init__", node.level
            yield from ((".".join(filter(None, (node.module, alias.name))), node.level) for alias in node.names)


def scripts(flow: Workflow) -> list[str]:
    """The files that commands run directly or through an interpreter, but for those that a stage is to produce."""
    workspace, commands = flow.launch.workspace, []
    for stage in flow.stages:
        for use in stage.checkers:
            if "cmd" in use.args:
                commands.append([str(word) for word in listed(use.args["cmd"]) + listed(use.args.get("arguments"))])
        commands += [words for line in stage.pre_cmds + stage.post_cmds for words in _commands(line)]
    named = {
        os.path.relpath(os.path.join(workspace, word), workspace) for words in commands for word in _executed(words)
    }
    named -= {os.path.normpath(output) for stage in flow.stages for output in stage.outputs}
    return sorted(name for name in named if _is_text(os.path.join(workspace, name)))


def _is_text(path: str) -> bool:
    """A compiled program is what a build leaves, and nobody could read it to trust it."""
    if not os.path.isfile(path):
        return False
    with file_errors(), open(path, "rb") as file:
        return b"\0" not in file.readline(64)


def _commands(line: str) -> list[list[str]]:
    commands: list[list[str]] = [[]]
    words = shlex.shlex(line.replace("\n", ";"), posix=True, punctuation_chars=True)
    words.whitespace_split = True
    with suppress(ValueError):
        for word in words:
            if word.strip(";&|()"):
                commands[-1].append(word)
            else:
                commands.append([])
    return commands


def _executed(words: list[str]) -> Iterator[str]:
    while words and _PREFIX.fullmatch(words[0]):
        words = words[1:]
    if words and _INTERPRETER.fullmatch(os.path.basename(words[0])):
        operands = [word for word in words[1:] if not word.startswith("-")]
        if operands and words[0].endswith("sh") and words[1].startswith("-") and words[1].endswith("c"):
            yield from (file for inner in _commands(operands[0]) for file in _executed(inner))
        elif operands and words[1] == "-m":
            yield operands[0].replace(".", "/") + ".py"
        else:
            yield from operands[:1]
    elif words and "/" in words[0]:
        yield words[0]
