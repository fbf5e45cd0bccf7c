"""A workflow's stages as the log has them, and telling which is which after an edit."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING

import msgspec

from forge.actions.workflows.values import hidden, listed
from forge.events.client.shapes import Json
from forge.events.model import digest
from forge.projections.workflows.records import LoggedStage

if TYPE_CHECKING:  # Journals and approvals need no YAML parser.
    from forge.actions.workflows.definition import Stage, Workflow

# What must be equal for two stages to be the same one, from the surest to the least sure.
_LIKENESSES = (("path", "digest"), ("path",), ("name",))
_TEXTS = ("title", "task", "references", "outputs", "reviewed")


class Outline(msgspec.Struct):
    mission: str
    digest: str
    stages: list[LoggedStage] = msgspec.field(name="steps")


def outline(flow: Workflow, earlier: Sequence[LoggedStage] = (), gated: Collection[str] = ()) -> Outline:
    """Stages that are in `earlier` keep their ids. `gated` has the titles that custom checkers add a gate to."""
    stages = [_outlined(stage) for stage in flow.stages]
    whole = digest(json.dumps([flow.mission, msgspec.to_builtins(stages)]))
    before = {each.id: each for each in earlier}
    _identify(stages, list(before.values()))
    for stage in stages:
        stage.id = stage.id or os.urandom(6).hex()
        old = before.get(stage.id)
        stage.gated |= stage.title in gated or bool(old and old.digest == stage.digest and old.gated)
    return Outline(flow.mission, whole, stages)


def for_log(flow: Workflow, whole: Outline) -> Json:
    mission, stages = hidden(whole.mission, flow.source.environment), [masked(flow, each) for each in whole.stages]
    return dict(msgspec.to_builtins(Outline(mission, whole.digest, stages)))


def masked(flow: Workflow, stage: LoggedStage) -> LoggedStage:
    """Without the values that came from the environment."""
    texts = {key: hidden(getattr(stage, key), flow.source.environment) for key in _TEXTS}
    return msgspec.structs.replace(stage, **texts)


def _outlined(stage: Stage) -> LoggedStage:
    arguments = (values for use in stage.checkers for key, values in use.args.items() if "file" in key)
    named = [each for values in arguments for each in listed(values) if isinstance(each, str)]
    return LoggedStage(
        path=digest(json.dumps(stage.names)),
        name=digest(stage.names[-1]),
        digest=stage.digest,
        title=stage.title,
        task=stage.task,
        skip=stage.skip,
        gated=stage.gated,
        references=stage.references,
        outputs=stage.outputs,
        reviewed=stage.outputs + [each for each in named if not os.path.isabs(each)],
    )


def _identify(stages: list[LoggedStage], earlier: list[LoggedStage]) -> None:
    """Where several could be meant, none is, unless they are identical and as many as before."""
    for keys in _LIKENESSES:
        alike: dict[object, tuple[list[LoggedStage], list[LoggedStage]]] = defaultdict(lambda: ([], []))
        for side, listing in enumerate((earlier, [stage for stage in stages if not stage.id])):
            for stage in listing:
                alike[attrgetter(*keys)(stage)][side].append(stage)
        for old, new in alike.values():
            if len(old) == len(new) and (len(new) == 1 or "digest" in keys):
                for was, stage in zip(old, new, strict=True):
                    stage.id = was.id
        taken = {stage.id for stage in stages}
        earlier = [stage for stage in earlier if stage.id not in taken]
