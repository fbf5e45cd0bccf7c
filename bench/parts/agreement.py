"""Compares each session's calls and tokens with agentsview's, and sorts the differences by their cause."""

import json
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing

from bench.programs import Programs, row


def run(programs: Programs) -> None:
    programs.sync_agentsview()
    programs.forge("import")
    ours = {session["id"]: session for session in programs.forge("sessions", "--all")["sessions"]}
    events = defaultdict(list)
    for event in map(json.loads, programs.run(programs.forge_cli, "export").splitlines()):
        events[event["session"]].append(event)

    causes, equal = defaultdict(list), 0
    with closing(sqlite3.connect(programs.home / ".agentsview/sessions.db")) as db:
        theirs = [name for (name,) in db.execute("SELECT id FROM sessions")]
        for name in theirs:
            session = ours.pop(name.removeprefix("codex:"), None)
            found = _differences(db, name, session, events[session["id"]]) if session else {"missing in forge"}
            equal += not found
            for cause in found:
                causes[cause].append(name)
    for name, session in ours.items():
        causes["subagents that only forge lists" if session["parent"] else "missing in agentsview"].append(name)

    row("Sessions with equal calls and tokens", f"{equal} of {len(theirs)}")
    for cause, names in sorted(causes.items()):
        print(f"{len(names):6}  {cause}" + (f": {', '.join(names)}" if len(names) < 3 else ""))


def _differences(db: sqlite3.Connection, name: str, session: dict, events: list[dict]) -> set[str]:
    calls = {event["data"]["call"]: event["data"]["name"] for event in events if event["type"] == "tool/call"}
    if len(calls) > session["toolCalls"]:
        return {"a fork's copied records count for the original"}
    return _call_differences(db, name, calls, events) | _token_differences(db, name, session, events)


def _call_differences(db: sqlite3.Connection, name: str, calls: dict[str, str], events: list[dict]) -> set[str]:
    found = set()
    scripts = {event["data"]["call"] for event in events if event["type"] == "script/run"}
    theirs = Counter(db.execute("SELECT tool_use_id, tool_name FROM tool_calls WHERE session_id = ?", (name,)))
    for (call, tool), times in theirs.items():
        if call not in calls:
            found.add("calls: agentsview counts a code-mode wrapper" if call in scripts else "calls: other")
        elif times > 1:
            found.add("calls: agentsview counts each file of a patch" if tool == "apply_patch" else "calls: other")
    for call in calls.keys() - {call for call, _ in theirs}:
        if call.startswith("exec-"):
            found.add("calls: forge counts a wrapper's inner calls")
        else:
            found.add("calls: forge counts web searches" if calls[call] == "web_search" else "calls: other")
    return found


def _token_differences(db: sqlite3.Connection, name: str, session: dict, events: list[dict]) -> set[str]:
    responses = db.execute(
        """SELECT max(context_tokens), max(output_tokens), count(*) FROM messages
           WHERE session_id = ? AND context_tokens GROUP BY coalesce(nullif(claude_message_id, ''), id)""",
        (name,),
    ).fetchall()
    found = set()
    if any(times > 1 for _, _, times in responses):
        found.add("tokens: agentsview counts a response again after each of its results")
    theirs = Counter((inputs, outputs) for inputs, outputs, _ in responses)
    if (session["inputTokens"], session["outputTokens"]) != tuple(
        map(sum, zip(*theirs.elements(), (0, 0), strict=True))
    ):
        steps = {event.get("supersedes", event["id"]): event["data"] for event in events if event["type"] == "step/end"}
        ours = Counter((step.get("inputTokens"), step.get("outputTokens")) for step in steps.values())
        found.add("tokens: agentsview leaves a response out" if theirs < ours else "tokens: other")
    return found
