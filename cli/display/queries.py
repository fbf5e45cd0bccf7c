from __future__ import annotations

import os
from itertools import count

from forge.cli.display.layout import aside, counted, is_screen, local_time, say, table, verbatim
from forge.cli.display.plans import has_uncounted, progress_line, task_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from forge.projections.brief.query import Brief
    from forge.projections.mining.judge import ShownTurn
    from forge.projections.queries.extract import Extract
    from forge.projections.queries.notices import Notices
    from forge.projections.queries.plans import Plan
    from forge.projections.queries.sessions import Listed, Sessions
    from forge.projections.queries.show import Shown
    from forge.projections.queries.signals import Signals
    from forge.projections.queries.standing import Tasks
    from forge.projections.views.marks import Marks
    from forge.projections.workflows.standing import Stage

_PLAN_LINES = 20
_OTHER_LINES = 6  # on the screen, beside the turns
_ID_CHARS = 13  # Some hosts' ids begin with this much of their time.
_BOXES = {"completed": "[x]", "in_progress": "[>]", "pending": "[ ]", "cancelled": "[-]"}


def sessions(
    result: Sessions,
    all: bool = False,
    since: int | None = None,
    until: int | None = None,
    host: str | None = None,
    file: str | None = None,
    commit: str | None = None,
    pr: str | None = None,
) -> None:
    if not result["sessions"]:
        wider = "" if all else " here. `forge-cli sessions --all` covers every project"
        is_filtered = {since, until, host, file, commit, pr} != {None}
        say(
            f"No session matches{wider}."
            if is_filtered
            else f"No sessions{wider}. `forge-cli import` reads your history."
        )
        return
    rows = [
        (each["id"], each["host"], each["turns"], local_time(each["lastAt"]), _title(each))
        for each in result["sessions"]
    ]
    ids = {each["id"] for each in result["sessions"]}
    telling = next(chars for chars in count(_ID_CHARS) if len({each[:chars] for each in ids}) == len(ids))
    table(("session", "host", "turns", "last active", "title"), rows, id_width=telling + 1)
    if len(rows) < result["total"]:
        say(f"{len(rows)} of {result['total']:,}; --limit shows more.")


def _title(session: Listed) -> str:
    kinds = {"teammate": session["teammate"], "subagent": session["parent"], "fork": session["forkOf"]}
    kinds[f"+{counted(session['subagents'], 'subagent')}"] = bool(session["subagents"])
    return "".join(f"({kind}) " for kind in kinds if kinds[kind]) + (session["title"] or "")


def show(result: Shown) -> None:
    verbatim(result["text"])


def signals(result: Signals, session: str | None = None) -> None:
    stats = result["stats"]
    totals = f"{counted(stats['totalTurns'], 'turn')}, {stats['turnsWithErrors']} with errors"
    say(f"Session {result['session']}\n{totals}, {counted(stats['totalTokens'], 'token')}")
    _turns(result["turns"])
    if any(turn["candidate"] for turn in result["turns"]):
        say(f"* worth distilling; read one with `forge-cli extract TURN{f' --session {session}' if session else ''}`")


class LiveTurns:
    """A session's turns, shown again as they change."""

    def __init__(self) -> None:
        self._shown: dict[int, ShownTurn] = {}

    def show(self, result: Signals) -> None:
        """A screen is drawn anew; a pipe gets the turns that changed."""
        if is_screen():
            print("\x1b[H\x1b[J", end="")
            rows = max((os.get_terminal_size().lines or 24) - _OTHER_LINES, 1)
            signals(result | {"turns": result["turns"][:rows]})
            print("Following; Ctrl-C ends it.")
        else:
            signals(result | {"turns": [each for each in result["turns"] if each != self._shown.get(each["turn"])]})
            self._shown = {each["turn"]: each for each in result["turns"]}


def _turns(turns: list[ShownTurn]) -> None:
    counts = ("steps", "toolCalls", "errors", "contextTokens")
    rows = [
        (turn["turn"], "*" * turn["candidate"], local_time(turn["startAt"]), *map(turn.get, counts), _about(turn))
        for turn in turns
    ]
    if rows:
        table(("turn", "", "started", "steps", "calls", "errors", "context", "prompt"), rows)


def _about(turn: ShownTurn) -> str:
    if turn.get("rewound"):
        return f"(rewound) {turn['prompt']}"
    why = turn["reasons"] + ["draftable"] * turn["draftable"]
    return f"({', '.join(why)}) {turn['prompt']}" if why else str(turn["prompt"])


def marks(result: Marks) -> None:
    if not result["marks"]:
        say(f"Session {result['session']} has had no compaction.")
    for mark in result["marks"]:
        notes = "".join(f", {note}" for note in (mark["trigger"], "pending" * mark["pending"]) if note)
        found = counted(len(mark["candidates"]), "candidate")
        say(f"Compaction at turn {mark['turn']} ({local_time(mark['at'])}{notes}): {found}")
        _turns(mark["candidates"])


def tasks(result: Tasks) -> None:
    plan, stage = result["plan"], result["stage"]
    parts = [_todos(result) if result["todos"] else [], _plan(plan) if plan else [], _stage(stage) if stage else []]
    nothing = f"Session {result['session']} has no todos, plan or workflow at turn {result['turn']}."
    say("\n\n".join(map("\n".join, filter(None, parts))) or nothing)


def _todos(result: Tasks) -> list[str]:
    progress = result["progress"]
    return [f"Tasks at turn {result['turn']}: {progress['completed']} of {progress['total']} completed"] + [
        f"{_BOXES.get(todo['status']) or '[' + todo['status'] + ']'} {' '.join(todo['content'].split())}"
        for todo in result["todos"]
    ]


def _plan(plan: Plan) -> list[str]:
    shown = plan["tasks"]
    if len(shown) > _PLAN_LINES:
        shown = [task for task in shown if task["status"] not in ("completed", "skipped")][:_PLAN_LINES]
    rest = [f"`forge-cli plan show` has all {len(plan['tasks']):,}."] * (len(shown) < len(plan["tasks"]))
    rest += [f"Still open: {plan['current']}"] * has_uncounted(plan)
    return [f"Plan {plan['name']}: {progress_line(plan['progress'])}", *map(task_line, shown), *rest]


def _stage(stage: Stage) -> list[str]:
    if stage["state"] == "completed":
        return [f"Workflow {stage['mission']}: completed"]
    failure = stage["failureSummary"] or {}
    details = {"Failed": failure.get("error"), "Next": failure.get("next_action"), "Journal": stage["journal"]}
    return [
        f"Workflow {stage['mission']}: {stage['state'].replace('_', ' ')}",
        f"At {stage['title']} ({stage['index'] + 1} of {stage['total']})",
        *(f"  {line}" for line in stage["task"]),
        *(f"{label}: {text}" for label, text in details.items() if text),
    ]


def extract(result: Extract) -> None:
    verbatim(result["text"])
    if result["page"] < result["pages"]:
        aside(f"Page {result['page']} of {result['pages']}; go on with --page {result['page'] + 1}.")


def brief(result: Brief) -> None:
    verbatim(result["text"])


def notices(result: Notices) -> None:
    verbatim("\n".join(notice["text"] for notice in result["notices"]) or "No notice is due.")
