"""The process that runs custom checkers for a caller: jobs on stdin, outcomes on stdout.

Being new each time, it holds no stale import, and it can be stopped whatever a checker does.
"""

import hashlib
import json
import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType
from typing import Any

from forge.actions.workflows.checkers import catalog, harness
from forge.actions.workflows.checkers.base import Job, Outcome, Shared, Surroundings


class _AppendedModules:
    """Loads what is in the appended folders from its source, never from a cache, and only if it is allowed."""

    def __init__(self, folders: list[str], allowed: dict[str, str] | None, named: set[str]) -> None:
        self._folders, self._allowed, self._named = folders, allowed, named
        self._packages: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        # A checker's own module comes before an installed one of the same name.
        own = PathFinder.find_spec(name, self._folders) if name in self._named else None
        if not (spec := own or PathFinder.find_spec(name, path)):
            return None
        if path is None:
            places = spec.submodule_search_locations or [spec.origin or ""]
            if any(os.path.dirname(place) in self._folders for place in places):
                self._packages.add(name)
        if spec.origin and name.partition(".")[0] in self._packages:
            with open(spec.origin, "rb") as file:
                source = file.read()
            if self._allowed is not None and self._allowed.get(spec.origin) != hashlib.sha256(source).hexdigest():
                raise ImportError(
                    f"{spec.origin} is not among the trusted files, which are found by `import` statements"
                )
            if isinstance(spec.loader, SourceFileLoader):
                spec.loader = _Loader(name, spec.origin, source)
        return spec


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, source: bytes) -> None:
        super().__init__(name, path)
        self._source = source

    def get_code(self, _: str) -> CodeType:
        return compile(self._source, self.path, "exec", dont_inherit=True)


def _outcome(job: Job, around: Surroundings) -> Outcome:
    module, _, name = job.clss.rpartition(".")
    try:
        kind = getattr(import_module(module), name)
        if not isinstance(kind, type) or not hasattr(kind, "do_check"):
            raise TypeError(f"{job.clss} is not a class with a do_check")
    except (Exception, SystemExit) as error:
        return harness.crashed(error)
    return harness.perform(job, kind, around)


def main() -> None:
    request = json.load(sys.stdin.buffer)
    replies, own = os.fdopen(os.dup(1), "w"), os.getpid()
    os.dup2(2, 1)
    sys.path += request["folders"]
    jobs, shared = [Job(*each) for each in request["jobs"]], Shared(*request["shared"])
    named = {job.clss.partition(".")[0] for job in jobs}
    finder = _AppendedModules(request["folders"], request["allowed"], named)
    sys.meta_path.insert(sys.meta_path.index(PathFinder), finder)
    catalog.stand_in()
    outcomes = [_outcome(job, Surroundings(job, shared, lambda: request["reads"])) for job in jobs]
    if os.getpid() == own:
        json.dump(outcomes, replies)
        replies.flush()
    os._exit(0)  # A thread that a checker left must not hold the process up.


if __name__ == "__main__":
    main()
