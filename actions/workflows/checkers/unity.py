"""Checkers of Python tests and APIs. They read a file's syntax tree, so only pytest executes it."""

import ast
import os
import shutil
import sys
from pathlib import Path
from typing import Any

from forge.actions import runner
from forge.actions.workflows import patterns
from forge.actions.workflows.checkers.base import Checker, Result, diagnosed, missing, relative
from forge.actions.workflows.checkers.commands import failed_run, why_it_failed
from forge.actions.workflows.values import listed

Function = ast.FunctionDef | ast.AsyncFunctionDef


def _tree(checker: Checker, path: str) -> ast.Module:
    return ast.parse(Path(checker.get_path(path)).read_bytes(), path)


def _functions(body: list[ast.stmt], prefix: str) -> list[Function]:
    return list(
        {each.name: each for each in body if isinstance(each, Function) and each.name.startswith(prefix)}.values()
    )


def _parameters(function: Function) -> list[str]:
    given = function.args
    return [
        each.arg for each in (*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg) if each
    ]


def _asserts(function: Function) -> bool:
    calls = (ast.unparse(node.func).rpartition(".")[2] for node in ast.walk(function) if isinstance(node, ast.Call))
    stated = any(isinstance(node, ast.Assert) for node in ast.walk(function))
    return stated or any(name.startswith("assert") or name in ("raises", "warns") for name in calls)


def _unparsable(error: SyntaxError) -> Result:
    place = f"{error.filename}:{error.lineno}"
    return diagnosed("PYTHON_SYNTAX_ERROR", f"{place}: {error.msg}.", "Correct it, then check again.", location=place)


def _breaches(code: str, path: str, faults: list[tuple[Function, str]]) -> Result:
    error = " ".join(f"{path}:{function.lineno}: {function.name} {fault}." for function, fault in faults[:20])
    place = f"{path}:{faults[0][0].lineno}"
    return diagnosed(code, error, "Correct these functions, then check again.", artifact=path, location=place)


def _too_few(code: str, path: str, prefix: str, found: int, least: int) -> Result:
    error = f"{path} has {found} functions named {prefix}*, and needs {least}."
    counts = {"observed": {"count": found}, "expected": {"minimum": least}}
    return diagnosed(code, error, f"Add {least - found} more, then check again.", artifact=path, **counts)


class UnityChipCheckerDutApi(Checker):
    def __init__(self, api_prefix: str, target_file: str, min_apis: int = 1, **_: Any) -> None:
        self.api_prefix, self.target_file, self.min_apis = api_prefix, relative(target_file), min_apis

    def do_check(self, *_: Any, **__: Any) -> Result:
        path = self.target_file
        if not os.path.isfile(self.get_path(path)):
            return missing(path)
        try:
            apis = [each for each in _functions(_tree(self, path).body, self.api_prefix) if each.name[0] != "_"]
        except SyntaxError as error:
            return _unparsable(error)
        faults = []
        for api in apis:
            names, described = _parameters(api), ast.get_docstring(api) or ""
            if len(names) < 2 or not names[0].startswith("env") or not names[-1].startswith("max_cycles"):
                faults.append((api, "must take `env` first and `max_cycles` last"))
            if "Args:" not in described or "Returns:" not in described:
                faults.append((api, "needs a docstring with `Args:` and `Returns:`"))
        if faults:
            return _breaches("API_CONTRACT_BROKEN", path, faults)
        if len(apis) < self.min_apis:
            return _too_few("TOO_FEW_APIS", path, self.api_prefix, len(apis), self.min_apis)
        return True, {"message": f"{path} has {len(apis)} well-formed APIs."}


class UnityChipCheckerTestMustPass(Checker):
    def __init__(
        self,
        target_file: str | list[str],
        test_dir: str,
        test_prefix: str,
        first_arg: str | None = "",
        last_arg: str | None = "",
        min_file_tests: int = 1,
        timeout: float = 300,
        **_: Any,
    ) -> None:
        self.target_file_list, self.test_dir = [relative(each) for each in listed(target_file)], relative(test_dir)
        self.test_prefix, self.first_arg, self.last_arg = test_prefix, first_arg, last_arg
        self.min_file_tests, self.timeout = max(min_file_tests, 1), timeout

    def do_check(self, timeout: float = 0, **_: Any) -> Result:
        folder, paths = self.get_path(self.test_dir), patterns.files(self.workspace, self.target_file_list)
        if not os.path.isdir(folder) or not paths:
            return missing(*self.target_file_list) if os.path.isdir(folder) else missing(self.test_dir)
        for path in paths:
            if not Path(self.get_path(path)).is_relative_to(folder):
                next_action = f"Move it into {self.test_dir}, then check again."
                return diagnosed(
                    "TEST_OUTSIDE_DIRECTORY", f"{path} is not in {self.test_dir}.", next_action, artifact=path
                )
            try:
                if breach := self._breach(path, _tree(self, path)):
                    return breach
            except SyntaxError as error:
                return _unparsable(error)
        # The project's pytest has the project's packages, which forge's own Python may lack.
        pytest = ["pytest"] if shutil.which("pytest") else [sys.executable, "-m", "pytest"]
        importable = os.pathsep.join(filter(None, (self.workspace, folder, os.environ.get("PYTHONPATH"))))
        ran = runner.run(
            [*pytest, "-q", "-p", "no:cacheprovider", *map(self.get_path, paths)],
            runner.Bounds(timeout or max(self.timeout, 0) or self.stage.seconds),
            cwd=folder,
            env=os.environ | {"PYTHONPATH": importable, "PYTHONDONTWRITEBYTECODE": "1"},
            cancelled=self.stage.cancelled,
        )
        return (
            (True, {"message": "The tests pass."}) if ran.status == 0 else failed_run(why_it_failed("pytest", ran), ran)
        )

    def _breach(self, path: str, tree: ast.Module) -> Result | None:
        tests, faults = _functions(tree.body, "test"), []
        for test in tests:
            names = _parameters(test)
            if not test.name.startswith(self.test_prefix):
                faults.append((test, f"must start with {self.test_prefix}"))
            if self.first_arg and names[:1] != [self.first_arg]:
                faults.append((test, f"must take `{self.first_arg}` first"))
            if self.last_arg and names[-1:] != [self.last_arg]:
                faults.append((test, f"must take `{self.last_arg}` last"))
        classes = [each for each in tree.body if isinstance(each, ast.ClassDef) and each.name.startswith("Test")]
        methods = [method for each in classes for method in _functions(each.body, "test")]
        faults += [(test, "has no assertion") for test in tests + methods if not _asserts(test)]
        if faults:
            return _breaches("TEST_CONTRACT_BROKEN", path, faults)
        if len(tests) < self.min_file_tests:
            return _too_few("TOO_FEW_TESTS", path, self.test_prefix, len(tests), self.min_file_tests)
        return None
