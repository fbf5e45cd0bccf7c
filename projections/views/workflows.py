"""Folds the events of workflow runs. One that fits no run or stage changes nothing."""

from typing import Any

import msgspec
from msgspec import msgpack

from forge.events.model import Data, Event
from forge.events.types.workflows import DECISIONS
from forge.projections.view import NoState, Rows, TurnEvent, View
from forge.projections.workflows.records import Decision, LoggedStage, Moment, Progress, Record, Run, Verdict


def fold(_: NoState, rows: Rows[Record], events: list[TurnEvent]) -> None:
    for _turn, event in events:
        if event.type in DECISIONS and event.type != "workflow/trusted":
            _apply(rows, event)


def _apply(rows: Rows[Record], event: Event) -> None:
    kind, data = event.type, event.data
    known = rows.get(f"run:{data['run']}")
    if (known is None) != (kind == "workflow/started"):
        return
    run = msgpack.decode(known.body, type=Run) if known else _started(event)

    def put(key: str, value: object) -> None:
        rows.add(Record(key, event.time, run.project, msgpack.encode(value)))

    def get(key: str, shape: Any) -> Any:
        row = rows.get(key)
        return row and msgpack.decode(row.body, type=shape)

    run.events += 1
    if data.get("session"):
        run.sessions.setdefault(data["session"], event.time)
    if kind in ("workflow/started", "workflow/revised"):
        run.mission, run.digest = data["mission"], data["digest"]
        put(f"outline:{run.run}", data["steps"])
    elif kind in ("workflow/finished", "workflow/stopped"):
        run.phase = "finished" if kind == "workflow/finished" else "stopped"
    elif kind == "stage/entered":
        run.stage, run.phase = data["stage"], "active"

    stages = get(f"outline:{run.run}", list[LoggedStage])
    index, stage = next(((index, each) for index, each in enumerate(stages) if each.id == run.stage), (None, None))
    if kind.startswith("stage/"):
        key = f"stage:{run.run}:{data['stage']}"
        if not (progress := get(key, Progress) or (kind == "stage/entered" and Progress(data["stage"]))):
            return
        _advance(progress, event, run.events)
        progress.gated |= bool(stage and stage.id == data["stage"] and stage.gated)
        put(key, progress)
        if kind in ("stage/prepared", "stage/checked") and "data" in data:
            put(f"data:{run.run}", data["data"])
    if run.stage:
        title, task = (stage.title, stage.task) if stage else ("(removed from the workflow)", [])
        current = get(f"stage:{run.run}:{run.stage}", Progress)
        moment = Moment(run.phase, run.mission, index, len(stages), title, task, current)
        put(f"moment:{run.run}:{run.events:09}", moment)
    put(f"run:{run.run}", run)


def _started(event: Event) -> Run:
    given = ("run", "project", "cwd", "workflow", "workspace", "variables", "pyPaths")
    return msgspec.convert({name: event.data[name] for name in given} | {"startedAt": event.time}, Run)


def _advance(progress: Progress, event: Event, order: int) -> None:
    kind, data = event.type, event.data
    if kind == "stage/entered":
        progress.visit, progress.entered_at, progress.prepared = event.id, event.time, False
        progress.verdict, progress.decisions = None, []
    elif kind == "stage/completed":
        progress.completed_at = event.time
    elif kind == "stage/journal":
        progress.journal = data["text"]
    elif kind == "stage/decided":
        decision = Decision(data["approved"], data["message"], data["work"], data["nonce"], event.time, order)
        progress.decisions.append(decision)
    else:
        progress.prepared |= kind == "stage/prepared"
        progress.gated |= data["gated"]
        progress.fills |= data["fills"]
        if kind == "stage/checked":
            _count(progress, data)
            progress.verdict = Verdict(data["passed"], data["summary"], data["result"], data["work"], order)


def _count(progress: Progress, verdict: Data) -> None:
    failed = not (verdict["passed"] or verdict["progressed"])
    progress.failures += failed
    progress.failures_in_a_row = progress.failures_in_a_row + 1 if failed else 0
    for checker, passed in verdict["checkers"].items():
        passes, failures = progress.tallies.get(checker, (0, 0))
        progress.tallies[checker] = (passes + passed, failures + (failed and not passed))


VIEW = View("workflows", Record, NoState, fold, over="decisions")
