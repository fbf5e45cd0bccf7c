"""Whether a project's own tasks or skills already do what a candidate's calls do."""

import json
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from glob import escape, glob

from forge.config.hosts import HOSTS
from forge.projections.calls.shell import clauses_of
from forge.projections.findings.candidates.purposes import steps
from forge.projections.mining.needs import need_of
from forge.projections.mining.shapes import pieces_of

_MOST_BYTES, _MOST_FILES = 1 << 18, 200
_SKILLS = sorted({f"{host.project_skills}/*/{part}" for host in HOSTS.values() for part in ("SKILL.md", "scripts/*")})
_TASKS = ("[Mm]akefile", "GNUmakefile", "[Jj]ustfile", "package.json", "mise.toml", ".mise.toml", "scripts/*.sh")
_RULE = re.compile(r"^@?(\w[\w.-]*)[^:=\n]*:(?!=)([^\n#]*).*\n((?:[ \t]+.*\n?)*)", re.M)
_BLOCK = re.compile(r"^ *```[^\n]*\n(.*?)^ *```", re.M | re.S)
_RUNNER = re.compile(r"^(?:npm|pnpm|yarn|bun)(?: run)? ")
_WORD = re.compile(r"[A-Za-z][\w-]+")


def doing(project: str, need: str, command: str) -> str | None:
    """How to call the first of them that runs the same steps, or the same script."""
    kind = need.partition(":")[0]
    if kind in ("checks", "steps"):
        wanted = _steps(command)
        words = {step.split()[-1] for step in wanted}
    else:
        pieces = pieces_of(command)
        words = set(_WORD.findall(" ".join(each.text for each in pieces if each.role in ("fixed", "part"))))
    for path in _files(project) if len(words) > 1 else ():
        with suppress(OSError):
            for name, recipe in _recipes(project, path, os.stat(path).st_mtime_ns):
                if sum(word in recipe for word in words) < 0.8 * len(words):
                    continue
                if kind in ("checks", "steps"):
                    # One that does much more, such as a release, is no stand-in.
                    if wanted <= (done := _steps(recipe)) and len(done) <= len(wanted) + 2:
                        return name
                elif kind == "script" or getattr(need_of(recipe, clauses_of(recipe), ""), "key", None) == need:
                    return name
    return None


def _steps(command: str) -> set[str]:
    return {_RUNNER.sub("npm ", step) for step in steps(command)}


def _files(project: str) -> list[str]:
    patterns = (*_TASKS, *_SKILLS) if os.path.isabs(project) and os.path.isdir(project) else ()
    found = (path for pattern in patterns for path in sorted(glob(f"{escape(project)}/{pattern}")))
    return list(filter(os.path.isfile, found))[:_MOST_FILES]


@lru_cache(2 * _MOST_FILES)
def _recipes(project: str, path: str, _changed_at: int) -> list[tuple[str, str]]:
    with open(path, "rb") as file:
        text = file.read(_MOST_BYTES).decode("utf-8-sig", "replace").replace("\r\n", "\n")
    with suppress(ValueError, AttributeError, TypeError, RecursionError):  # The file is not what its name says.
        found = _recipes_in(os.path.relpath(path, project), text)
        return [(name, recipe) for name, recipe in found if re.fullmatch(r"[\w`:./ -]{1,120}", name)]
    return []


def _recipes_in(path: str, text: str) -> Iterator[tuple[str, str]]:
    if path == "package.json":
        yield from (
            (f"the package script `{name}`", str(run)) for name, run in json.loads(text).get("scripts", {}).items()
        )
    elif path in ("mise.toml", ".mise.toml"):
        for name, task in tomllib.loads(text).get("tasks", {}).items():
            task = task if isinstance(task, dict) else {"run": task}
            run = task.get("run", [])
            lines = [
                *(f"mise run {each}" for each in task.get("depends", [])),
                *([run] if isinstance(run, str) else run),
            ]
            yield f"`mise run {name}`", "\n".join(lines)
    elif "/" not in path:
        runner = "just" if "just" in path.lower() else "make"
        for name, before, recipe in _RULE.findall(text):
            lines = [*(f"{runner} {each}" for each in before.split()), re.sub(r"(?m)^\s+[@+-]*", "", recipe)]
            yield f"`{runner} {name}`", re.sub(r"\$[({]MAKE[)}]", "make", "\n".join(lines)).replace("$$", "$")
    elif path.endswith("/SKILL.md"):
        yield from ((f"the skill `{path.split('/')[-2]}`", block) for block in _BLOCK.findall(text))
    else:
        yield f"`{path}`", text
