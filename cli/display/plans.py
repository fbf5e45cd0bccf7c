from __future__ import annotations

from forge.cli.display.layout import WHOLE_NAME, counted, local_time, say, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.actions.plans.archive import Archived
    from forge.actions.plans.reading import Scan, Scanned
    from forge.actions.plans.recording import Summary
    from forge.events.types.plans import PlanTask
    from forge.plans.validation import Issue, Validation
    from forge.projections.queries.plans import History, Plan, PlanVersion, Step

_MARKS = {"completed": "√", "failed": "X", "skipped": "-", "pending": " ", "uncertain": "?"}


def plan_create(result: Summary) -> None:
    say(f"Created {result['path']}")
    plan(result)
    _issues(result["issues"])


def plan_update(result: Summary) -> None:
    say(task_line(result["task"]))
    plan(result)


plan_reopen = plan_update


def plan_add(result: Summary) -> None:
    for task in result["added"]:
        say(task_line(task))
    plan(result)


def plan_validate(result: Validation) -> None:
    verdict = "valid" if result["executable"] else "valid, with nothing to run" if result["valid"] else "not valid"
    say(f"{result['name']} is {verdict}. Tasks: {progress_line(result['progress'])}")
    _issues(result["issues"])


def plan_archive(result: Archived) -> None:
    say(f"Archived to {result['archivePath']} ({result['outcome']})")
    say(f"CHANGELOG.md has it under {result['version']}." if result["version"] else "CHANGELOG.md is unchanged.")


def _issues(issues: list[Issue]) -> None:
    for issue in issues:
        say(f"{issue['type']}: {issue['message']}")


def progress_line(progress: dict[str, int]) -> str:
    others = (f", {progress[status]:,} {status}" for status in _MARKS if status != "completed" and progress[status])
    return f"{_done(progress)} completed{''.join(others)}"


def has_uncounted(plan: Plan | Scanned) -> bool:
    """Whether only a line that is not counted as a task keeps the plan open."""
    progress = plan["progress"]
    closed: int = progress["completed"] + progress["skipped"]
    return plan["state"] != "completed" and 0 < closed == progress["total"]


def _done(progress: dict[str, int]) -> str:
    return f"{progress['completed']:,}/{progress['total']:,}"


def task_line(task: PlanTask) -> str:
    return f"[{_MARKS[task['status']]}] {task['id']} {task['text']}" + (f" ({task['note']})" if task["note"] else "")


def plan(result: Summary | PlanVersion) -> None:
    state = "an overview" if result["type"] == "overview" else f"{result['state']}, {progress_line(result['progress'])}"
    say(f"{result['name']}: {state}")
    if version := result.get("version"):
        say(f"Version {version} ({result.get('cause')}), {local_time(str(result.get('at')))}")
    if result["current"]:
        say(f"Current: {result['current']}")
    if result.get("tasks"):
        say("\n" + "\n".join(map(task_line, result["tasks"])))


def plan_scan(result: Scan) -> None:
    if not result["packages"]:
        say("No plan packages. Start one with `forge-cli plan create FEATURE --task TEXT`.")
        return
    rows = (
        (
            each["name"],
            each["type"],
            "current" if each["current"] else "leftover",
            each.get("problem") or progress_line(each["progress"]) + ", more open" * has_uncounted(each),
        )
        for each in result["packages"]
    )
    table(("package", "type", "role", "tasks"), rows, WHOLE_NAME)
    if leftovers := len(result["leftovers"]):
        say(f"\n{counted(leftovers, 'leftover')}. Put one away with `forge-cli plan archive PACKAGE`, or leave it.")


def plan_history(result: History) -> None:
    say(result["path"])
    rows = (
        (each["version"], local_time(each["at"]), each["cause"], _done(each["progress"]), _what_changed(each))
        for each in result["versions"]
    )
    table(("version", "when", "cause", "done", "change"), rows)


def _what_changed(version: Step) -> str:
    changed = version["changed"]
    more = f" and {len(changed) - 1:,} more" if len(changed) > 1 else ""
    return task_line(changed[0]) + more if changed else version.get("archivePath") or ", ".join(version["files"])
