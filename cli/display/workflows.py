from __future__ import annotations

import json
from typing import Any

from forge.cli.display.layout import counted, indented, say, verbatim, warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from forge.actions.workflows.checking import Verdict
    from forge.actions.workflows.gate import Decided
    from forge.actions.workflows.moves import Checked, Completed
    from forge.actions.workflows.operations import Journals, Stopped
    from forge.actions.workflows.status import Entry, Standing
    from forge.actions.workflows.trust import Trust
    from forge.actions.workflows.validation import Validated

_STATES = {
    "awaiting_approval": "It awaits approval: `forge-cli workflow approve`, or `reject` with a reason.",
    "completed": "Every stage is complete.",
    "stopped": "The run was stopped.",
    "gate_not_passed": "An earlier stage has no approval here. Go back with `forge-cli workflow goto INDEX`.",
    "stage_removed": "The current stage is no longer in the workflow. Choose one with `forge-cli workflow goto INDEX`.",
}
_IDENTITY = ("status", "stage_", "failed_checker_", "remaining_checkers")


def workflow_journal(result: Journals) -> None:
    for each in result["journals"]:
        say(f"{each['index']:>3}  {each['title']}\n{indented(each['journal'], 5)}")
    if not result["journals"]:
        say("No stage has a journal.")


def workflow_approve(result: Decided) -> None:
    say(f"{'Approved' if result['approved'] else 'Rejected'} stage {result['index']}: {result['title']}")


def workflow_trust(result: Trust) -> None:
    if result["trusted"]:
        say("Agents may run this through MCP while these files stay as they are:")
        say(indented("\n".join(result["files"])))
    else:
        say(f"{result['workflow']} is no longer trusted.")


def workflow_stop(result: Stopped) -> None:
    say(f"Stopped run {result['run']} of {result['workflow']}.")


def workflow_validate(result: Validated) -> None:
    if result["stages"]:
        say(f"{result['mission']}: {counted(result['total'], 'stage')}")
        _stages(result["stages"], None)
    for issue in result["issues"]:
        where = f"{issue['where']}: " if issue["where"] else ""
        say(f"{issue['file']}:{issue['line']}:{issue['column']}: {issue['severity']}: {where}{issue['message']}")
    errors = sum(issue["severity"] == "error" for issue in result["issues"])
    say("The workflow is valid." if result["valid"] else f"The workflow has {counted(errors, 'error')}.")


def _stages(stages: Sequence[Entry], current: int | None) -> None:
    lines = []
    for stage in stages:
        mark = ">" if stage["index"] == current else "-" if stage["skipped"] else "x" if stage.get("completed") else " "
        notes = [counted(stage["failures"], "failure")] if stage.get("failures") else []
        notes += ["needs approval"] * stage["needsHumanCheck"]
        lines.append(f"{stage['index']:>3} [{mark}] {stage['title']}" + (f"  ({', '.join(notes)})" if notes else ""))
    say("\n".join(lines))


def workflow(result: Standing) -> None:
    begun = {True: "Resumed ", False: "Started ", None: ""}[result.get("resumed")]
    say(f"{begun}{result['mission']} (run {result['run']}, in {result['workspace']})")
    if result.get("prompt"):
        say(f"\n{result['prompt'].strip()}")
    if "stages" in result:
        _stages(result["stages"], result["index"])
    _standing(result)


def _standing(result: Standing) -> None:
    if stage := result["stage"]:
        say(f"\nStage {stage['index']}: {stage['title']}")
        lines = [f"- {line}" for line in stage["task"]]
        if upper := stage["upperTask"]:
            lines += [f"Part of {upper['title']}", *(f"  - {line}" for line in upper["task"])]
        lines += [f"{'Read' if read else 'To read'}: {path}" for path, read in stage["referenceFiles"].items()]
        lines += [f"{'Written' if met else 'To write'}: {path}" for path, met in stage["outputFiles"].items()]
        lines += [f"Journal: {stage['journal'] or 'needed'}"] if stage["journal"] or stage["needsJournal"] else []
        if decision := stage["decision"]:
            lines.append(f"{'Approved' if decision['approved'] else 'Rejected'}: {decision['message']}".rstrip(": "))
        if (last := stage["lastCheck"]) and not last["passed"]:
            lines += ["The last check did not pass:", indented(_details(last))]
        for line in lines + [f"Tip: {tip}" for tip in result["tips"]]:
            say(indented(line))
    if result["state"] in _STATES:
        say(_STATES[result["state"]])
    if "entryFailure" in result:
        verbatim(indented(_text(result["entryFailure"])))
    warn(result["warnings"])


def workflow_check(result: Checked | Completed) -> None:
    if "completed" in result:
        say(f"Completed stage {result['completed']['index']}: {result['completed']['title']}")
        if task := result.get("planTask"):
            say(f"Completed plan task {task}.")
    else:
        say(f"{'Passed' if result['passed'] else 'Not passed'}: stage {result['index']}, {result['title']}")
    if (not result["passed"] or "check_info" in result) and (details := _details(result)):
        verbatim(indented(details))
    for note in result.get("notes", ()):
        say(indented(str(note)))
    if "completed" in result:
        _standing(result)
    elif blocked := result.get("blocked"):
        say(f"{blocked['message']}\n{blocked['nextAction']}")


workflow_complete, workflow_reject = workflow_check, workflow_approve


def _details(verdict: Verdict) -> str:
    summary = verdict.get("failure_summary", {})
    own = {key: value for key, value in summary.items() if not key.startswith(_IDENTITY)}
    named = {"checker": summary.get("failed_checker_name")} if summary else {}
    return "\n".join(filter(None, (_text(named | own), _text(verdict.get("result")))))


def _text(value: Any) -> str:
    if not isinstance(value, dict):
        return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    texts = {
        key: json.dumps(each, ensure_ascii=False) if isinstance(each, dict) else _text(each)
        for key, each in value.items()
    }
    shown = {key: text.rstrip() for key, text in texts.items() if text.strip()}
    return "\n".join(f"{key}:\n{indented(text)}" if "\n" in text else f"{key}: {text}" for key, text in shown.items())
