from itertools import count

from forge.cli.display.layout import aside, counted, local_time, say, table, verbatim
from forge.cli.display.plans import has_uncounted, progress_line, task_line
from forge.events.client.shapes import Json

_PLAN_LINES = 20
_ID_CHARS = 13  # Codex's ids begin with this much of their time.
_BOXES = {"completed": "[x]", "in_progress": "[>]", "pending": "[ ]", "cancelled": "[-]"}


def sessions(result: Json) -> None:
    if not result["sessions"]:
        wider = "" if result["asked"].all else " here. `forge-cli sessions --all` covers every project"
        say(f"No sessions{wider}. `forge-cli import` reads your history.")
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


def _title(session: Json) -> str:
    kinds = {"teammate": "teammate", "parent": "subagent", "forkOf": "fork"}
    return "".join(f"({kind}) " for key, kind in kinds.items() if session[key]) + (session["title"] or "")


def signals(result: Json) -> None:
    stats = result["stats"]
    totals = f"{counted(stats['totalTurns'], 'turn')}, {stats['turnsWithErrors']} with errors"
    say(f"Session {result['session']}\n{totals}, {counted(stats['totalTokens'], 'token')}")
    _turns(result["turns"])
    if any(turn["candidate"] for turn in result["turns"]):
        named = getattr(result.get("asked"), "session", None)
        say(f"* worth distilling; read one with `forge-cli extract TURN{f' --session {named}' if named else ''}`")


def _turns(turns: list[Json]) -> None:
    counts = ("steps", "toolCalls", "errors", "contextTokens")
    rows = [
        (turn["turn"], "*" * turn["candidate"], local_time(turn["startAt"]), *map(turn.get, counts), _about(turn))
        for turn in turns
    ]
    if rows:
        table(("turn", "", "started", "steps", "calls", "errors", "context", "prompt"), rows)


def _about(turn: Json) -> str:
    if turn.get("rewound"):
        return f"(rewound) {turn['prompt']}"
    return f"({', '.join(turn['reasons'])}) {turn['prompt']}" if turn["candidate"] else str(turn["prompt"])


def marks(result: Json) -> None:
    if not result["marks"]:
        say(f"Session {result['session']} has had no compaction.")
    for mark in result["marks"]:
        notes = "".join(f", {note}" for note in (mark["trigger"], "pending" * mark["pending"]) if note)
        found = counted(len(mark["candidates"]), "candidate")
        say(f"Compaction at turn {mark['turn']} ({local_time(mark['at'])}{notes}): {found}")
        _turns(mark["candidates"])


def tasks(result: Json) -> None:
    parts = [lines(result) for key, lines in (("todos", _todos), ("plan", _plan), ("stage", _stage)) if result[key]]
    nothing = f"Session {result['session']} has no todos, plan or workflow at turn {result['turn']}."
    say("\n\n".join(map("\n".join, parts)) or nothing)


def _todos(result: Json) -> list[str]:
    progress = result["progress"]
    return [f"Tasks at turn {result['turn']}: {progress['completed']} of {progress['total']} completed"] + [
        f"{_BOXES.get(todo['status']) or '[' + todo['status'] + ']'} {' '.join(todo['content'].split())}"
        for todo in result["todos"]
    ]


def _plan(result: Json) -> list[str]:
    plan = result["plan"]
    shown = plan["tasks"]
    if len(shown) > _PLAN_LINES:
        shown = [task for task in shown if task["status"] not in ("completed", "skipped")][:_PLAN_LINES]
    rest = [f"`forge-cli plan show` has all {len(plan['tasks']):,}."] * (len(shown) < len(plan["tasks"]))
    rest += [f"Still open: {plan['current']}"] * has_uncounted(plan)
    return [f"Plan {plan['name']}: {progress_line(plan['progress'])}", *map(task_line, shown), *rest]


def _stage(result: Json) -> list[str]:
    stage = result["stage"]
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


def extract(result: Json) -> None:
    verbatim(result["text"])
    if result["page"] < result["pages"]:
        aside(f"Page {result['page']} of {result['pages']}; go on with --page {result['page'] + 1}.")


def brief(result: Json) -> None:
    verbatim(result["text"])


def notices(result: Json) -> None:
    verbatim("\n".join(notice["text"] for notice in result["notices"]) or "No notice is due.")
