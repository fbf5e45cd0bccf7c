"""A workflow's steps as the log has them, and telling which is which after an edit."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from forge.actions.workflows.checkers.values import listed
from forge.actions.workflows.variables import hidden
from forge.events.client.shapes import Json
from forge.events.model import digest

if TYPE_CHECKING:  # Journals and approvals need no YAML parser.
    from forge.actions.workflows.definition import Stage, Workflow

# What must be equal for two steps to be the same one, from the surest to the least sure.
_LIKENESSES = (("path", "digest"), ("path",), ("name",))
_TEXTS = ("title", "task", "references", "outputs", "reviewed")


def is_gated(step: Stage) -> bool:
    asking = (use.class_name == "HumanChecker" or use.args.get("need_human_check") for use in step.checkers)
    return step.need_human_check or any(asking)


def outline(flow: Workflow, earlier: Sequence[Json] = (), gated: Collection[str] = ()) -> Json:
    """Steps that are in `earlier` keep their ids. `gated` has the titles that custom checkers add a gate to."""
    steps = [_step(step) for step in flow.steps]
    whole = digest(json.dumps([flow.mission, steps]))
    before = {each["id"]: each for each in earlier}
    _identify(steps, list(before.values()))
    for step in steps:
        old = before.get(step.setdefault("id", os.urandom(6).hex()))
        step["gated"] |= step["title"] in gated or bool(old and old["digest"] == step["digest"] and old["gated"])
    return {"mission": flow.mission, "digest": whole, "steps": steps}


def for_log(flow: Workflow, step: Json) -> Json:
    return step | {key: hidden(step[key], flow.source.environment) for key in _TEXTS}


def _step(step: Stage) -> Json:
    named = [
        value for use in step.checkers for key, values in use.args.items() if "file" in key for value in listed(values)
    ]
    return {
        "path": digest(json.dumps(step.names)),
        "name": digest(step.names[-1]),
        "digest": step.digest,
        "title": step.title,
        "task": step.task,
        "skip": step.skip,
        "gated": is_gated(step),
        "references": step.references,
        "outputs": step.outputs,
        "reviewed": step.outputs + [each for each in named if isinstance(each, str) and not os.path.isabs(each)],
    }


def _identify(steps: list[Json], earlier: list[Json]) -> None:
    """Where several could be meant, none is, unless they are identical and as many as before."""
    for keys in _LIKENESSES:
        alike: dict[tuple[str, ...], tuple[list[Json], list[Json]]] = defaultdict(lambda: ([], []))
        for side, listing in enumerate((earlier, [step for step in steps if "id" not in step])):
            for step in listing:
                alike[tuple(step[key] for key in keys)][side].append(step)
        for old, new in alike.values():
            if len(old) == len(new) and (len(new) == 1 or "digest" in keys):
                for was, step in zip(old, new, strict=True):
                    step["id"] = was["id"]
        taken = {step.get("id") for step in steps}
        earlier = [step for step in earlier if step["id"] not in taken]
