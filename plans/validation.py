"""What is wrong with a package."""

import os
from collections.abc import Iterator
from typing import NotRequired, TypedDict

from forge.config.errors import ForgeError
from forge.plans.folders import created_at
from forge.plans.package import STATUS, TASKS, Package
from forge.plans.task_list import TaskList
from forge.plans.tasks import BULLET, progress_of

_MOST_ALIKE = 5


class Issue(TypedDict):
    type: str
    message: str


class Validation(TypedDict):
    name: str
    path: str
    type: str
    valid: bool
    executable: bool
    issues: list[Issue]
    progress: dict[str, int]
    ok: NotRequired[bool]  # for the command's exit status


def validate(package: Package) -> Validation:
    """As in HelloAGENTS, a package without tasks is valid but cannot be executed."""
    blocking: list[str] = []
    warnings: list[str] = []
    listed = None
    for name in (package.proposal_name, TASKS):
        try:
            text = package.text(name)
            if text is None or not text.removeprefix("\ufeff").strip():
                blocking.append(f"{name} is {'missing' if text is None else 'empty'}")
            elif name == TASKS:
                listed = package.task_list
        except ForgeError as error:
            (blocking if name == TASKS else warnings).append(error.message)
    valid, progress = not blocking, listed.progress if listed else progress_of(())
    runs = package.type == "implementation"
    if listed and runs and not listed.tasks:
        blocking.append(f"{TASKS} has no tasks; a task is a line, not indented, such as `- [ ] 1.1 Do this`")
    if listed:
        warnings += [*_disagreements(listed), *_doubtful_lines(listed), *_advice(listed)]
    has_work = progress["completed"] < progress["total"] or bool(listed and listed.unticked)
    if not created_at(package.name):
        warnings.append("the folder is not named YYYYMMDDHHMM_feature, so it cannot be scanned or archived")
    return {
        "name": package.name,
        "path": package.path,
        "type": package.type,
        "valid": valid,
        "executable": not blocking and runs and has_work,
        "issues": [
            {"type": level, "message": message.replace(package.path + os.sep, "")}
            for level, messages in (("blocking", blocking), ("warning", warnings))
            for message in messages
        ],
        "progress": progress,
    }


def _disagreements(listed: TaskList) -> Iterator[str]:
    counted = listed.progress
    for line, counts in listed.header.claims():
        if wrong := [key for key, count in counts.items() if count != counted[key]]:
            said, found = (", ".join(f"{source[key]} {key}" for key in wrong) for source in (counts, counted))
            place = STATUS if line is None else f"{TASKS} line {line + 1}"
            yield f"{place}: the header disagrees: it says {said}, but the marks give {found}"


def _doubtful_lines(listed: TaskList) -> Iterator[str]:
    for index in list(listed.unticked)[:_MOST_ALIKE]:
        advice = "tick it, or write it as `- [ ] text` without indentation"
        yield f"{TASKS} line {index + 1} is open but not counted, so the plan cannot be completed: {advice}"
    taken = {task.line for task in listed.tasks} | listed.unticked.keys()
    boxes = [index for index, _ in listed.document.find(rf"{BULLET}\[\s*+[^\]]?\s*+\](?!\()") if index not in taken]
    for index in boxes[:_MOST_ALIKE]:
        yield f"{TASKS} line {index + 1} is not counted: a task has one of [ ] [√] [x] [X] [-] [?], and then text"
    first: dict[str, int] = {}
    repeats = [task for task in listed.tasks if task.id and first.setdefault(task.id, task.line) != task.line]
    for task in repeats[:_MOST_ALIKE]:
        yield f"{TASKS} line {task.line + 1} repeats the id {task.id} of line {first[task.id] + 1}"


def _advice(listed: TaskList) -> Iterator[str]:
    progress = listed.progress
    if listed.state == "completed" and not progress["skipped"]:
        yield "all tasks are completed; archive the package"
    elif progress["failed"] and not progress["pending"]:
        yield f"no task is pending, and {progress['failed']} failed"
