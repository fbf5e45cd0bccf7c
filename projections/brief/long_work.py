"""What the brief says about the plan and the workflow."""

from forge.events.types.plans import PlanTask
from forge.projections.brief.sections import Section, listing
from forge.projections.location import Location
from forge.projections.queries.plans import Plan, plan_at
from forge.projections.query import Context
from forge.projections.text import quoted
from forge.projections.workflows.standing import Stage, stage_at

_STATES = {
    "running": "",
    "awaiting_approval": ", waiting for a person's approval",
    "rejected": ", rejected by a person",
}


def long_work(context: Context, seen_from: Location) -> list[Section]:
    return [*_stage(stage_at(context, seen_from, None)), *_plan(plan_at(context, seen_from, None))]


def _plan(plan: Plan | None) -> list[Section]:
    if not plan:
        return []
    progress = plan["progress"]
    others = "".join(f", {progress[kind]} {kind}" for kind in ("failed", "skipped", "uncertain") if progress[kind])
    heading = f"Plan {quoted(plan['name'], 60)}, {progress['completed']} of {progress['total']} completed{others}"
    pending, troubled = (
        [task for task in plan["tasks"] if task["status"] in wanted]
        for wanted in (["pending"], ["failed", "uncertain"])
    )
    # The next task and the first trouble matter more than a long list of either.
    ordered = [*pending[:1], *troubled, *pending[1:]]
    # A box that is not counted as a task, such as an indented one, may still be open.
    left = f"still open: {quoted(plan['current'], 80)}" if plan["current"] else "none open"
    return [listing(heading, ordered, _task, 6, 400) if ordered else Section(heading, [left], 400)]


def _task(task: PlanTask) -> str:
    note = f": {quoted(task['note'], 60)}" if task["note"] else ""
    trouble = "" if task["status"] == "pending" else f" ({task['status']}{note})"
    return quoted(f"{task['id']} {task['text']}", 80) + trouble


def _stage(stage: Stage | None) -> list[Section]:
    if not stage:
        return []
    heading = f"Workflow {quoted(stage['mission'], 50)}"
    if stage["state"] == "completed":
        return [Section(heading, ["completed"], 80)]
    place = f"{stage['index'] + 1} of {stage['total']}"
    items = [f"at {quoted(stage['title'], 80)} ({place}){_STATES[stage['state']]}"]
    if failure := stage["failureSummary"]:
        said = (quoted(str(failure.get(key, "")), 90) for key in ("error", "next_action"))
        items.append("its check failed with {} and advised {}".format(*said))
    elif stage["failures"]:
        items.append(f"failed checks: {stage['failures']}")
    items += [f"journal {quoted(stage['journal'], 120)}"] if stage["journal"] else []
    items += [f"task {quoted(' '.join(stage['task']), 140)}"] if stage["task"] else []
    return [Section(heading, items, 440)]
