import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.forge import RECORDINGS


class Log:
    def __init__(self, session="s", version=1):
        self.session, self.records, self.count, self.start = session, [], 0, datetime.now(UTC)
        self.folder = f".copilot/session-state/{session}"
        self.add("session.start", sessionId=session, version=version, context={"cwd": "/work/app"})

    def add(self, type, agent=None, **data):
        self.count += 1
        moment = (self.start + timedelta(milliseconds=self.count)).isoformat()
        own = {"type": type, "id": f"{self.session}{self.count}", "timestamp": moment, "agentId": agent}
        self.records.append(own | {"data": data})
        return self

    def prompt(self, text, **more):
        return self.add("user.message", content=text, **more)

    def reply(self, *requests, **more):
        self.add("session.usage_record", usage={"model": "m", "inputTokens": 20_000, "outputTokens": 10}, **more)
        return self.add(
            "assistant.message", content="" if requests else "Done.", toolRequests=requests, turnId="0", **more
        )

    def tool(self, name, said, code=None, **arguments):
        call = f"call{self.count}"
        self.reply({"toolCallId": call, "name": name, "arguments": arguments})
        outcome = {"error": {"message": said, "code": code}} if code else {"result": {"content": said}}
        return self.add("tool.execution_complete", toolCallId=call, success=not code, **outcome)

    def rewind(self, text):
        del self.records[next(at for at, each in enumerate(self.records) if each["data"].get("content") == text) :]
        return self.add("session.info", infoType="rewind", message="Rewound the conversation.")

    def read(self, forge):
        forge.write(f"{self.folder}/events.jsonl", self.records)
        return next(source for source in forge.call("import")["sources"] if source["host"] == "copilot")


def stored(forge, kind):
    return [event["data"] for event in forge.events() if event["type"] == kind]


def test_turns_that_a_rewind_cuts_from_the_file_stay_as_rewound(forge):
    log = Log().prompt("one").reply().prompt("two").reply().prompt("three").reply()
    log.read(forge)
    log.rewind("three").read(forge)
    assert forge.turns("s", "prompt", "rewound") == [("one", False), ("two", False), ("three", True)]

    # The second rewind takes the record of the first with it, and one that was never read leaves no trace.
    log.prompt("four").reply().read(forge)
    log.rewind("two").prompt("unseen").rewind("unseen").prompt("five").reply().read(forge)
    views = forge.views()
    assert [prompt for prompt, rewound in forge.turns("s", "prompt", "rewound") if not rewound] == ["one", "five"]
    assert forge.turns("s", "outputTokens") == [(10,)] * 5
    forge.call("import", again=True)
    forge.call("rebuild")
    assert forge.views() == views


def test_how_each_call_ended(forge):
    guidance = '\n\nTool "bash" succeeded. Additional guidance from postToolUse hooks:\n[forge] A notice.'
    log = Log().prompt("Go.")
    log.tool("bash", f"oops\n<shellId: 0 completed with exit code 3>{guidance}", command="make")
    log.tool("bash", "<command started in background with shellId: a>", command="make all")
    log.tool("bash", "<command started in background with shellId: b>", command="serve")
    log.tool("bash", "<command with shellId: c is still running after 30 seconds. Wait.>", command="make slow")
    log.tool("read_bash", "late\n<shellId: a completed with exit code 4>", shellId="a")
    log.tool("stop_bash", "<command with id: b stopped>", shellId="b")
    log.add("system.notification", content="Done.", kind={"type": "shell_completed", "shellId": "c", "exitCode": 0})
    log.tool("bash", "The user rejected this tool call. User feedback: Use trash.", "rejected", command="rm x")
    log.tool("view", "<exited with exit code 1>", path="notes")
    log.add("tool.execution_complete", toolCallId="the person's own", success=False).add("abort").read(forge)

    commands = {call["call"]: call["input"].get("command") for call in stored(forge, "tool/call")}
    results = [(commands[result.pop("call")], result) for result in stored(forge, "tool/result")]
    assert {command: result for command, result in results if command} == {
        "make": {"output": "oops", "error": True, "exitCode": 3},
        "make all": {"output": "late", "error": True, "exitCode": 4},
        "serve": {"output": "<command with id: b stopped>", "stopped": "interrupted"},
        "make slow": {"output": "", "exitCode": 0},
        "rm x": {"output": "The user rejected this tool call.", "error": True, "stopped": "denied"},
    }
    assert not any(result.get("error") for command, result in results if not command)
    assert [message["text"] for message in stored(forge, "user/message")] == ["Go.", "Use trash."]
    assert stored(forge, "turn/end") == [{"reason": "interrupted"}]


def test_only_what_a_person_typed_is_a_prompt_and_only_the_models_calls_count(forge):
    log = Log().prompt("Go.").tool("task", "Started.", prompt="Look.")
    log.prompt("Look.", agent="child", source="agent-s").prompt("Also this.", delivery="steering").reply()
    log.prompt("Deeper.", agent="grandchild", source="agent-child").reply(agent="child")
    log.add("assistant.message", toolRequests=[{"toolCallId": "host's", "name": "read_agent"}])
    log.add("tool.execution_complete", toolCallId="host's", success=True, result={"content": "Looked."}).reply()
    log.add("hook.end", hookType="agentStop", output={"decision": "block", "reason": "Run the tests."})
    log.prompt("Run the tests.", delivery="queued").prompt("A skill's text", source="skill-pdf")
    log.prompt("Continue.", isAutopilotContinuation=True).reply().read(forge)
    assert forge.turns("s", "prompt", "steps", "toolCalls") == [("Go.", 4, 1)]
    assert forge.turns("child", "prompt", "steps") == [("Look.", 1)]
    parents = {name: session["parent"] for name, session in forge.sessions().items()}
    assert parents == {"s": None, "child": "s", "grandchild": "child"}


def test_todos_and_the_title_come_from_the_files_beside_it(forge):
    log = Log().prompt("Plan.").tool("sql", "1 row", query="INSERT INTO todos VALUES (…)")
    forge.write(f"{log.folder}/workspace.yaml", b"name: 'Retries: 2'\nuser_named: true\n")
    database = forge.write(f"{log.folder}/session.db", b"not a database")
    assert not log.read(forge)["badLines"]
    assert (forge.sessions()["s"]["title"], forge.call("tasks", session="s")["todos"]) == ("Retries: 2", [])

    database.unlink()
    with closing(sqlite3.connect(database)) as db:
        db.executescript("CREATE TABLE todos (title, status); INSERT INTO todos VALUES ('b', 'done'), ('a', 'blocked')")
    log.tool("sql", "1 row", query='with x as (select 1)\nupdate "todos" set status = 1').read(forge)
    todos = forge.call("tasks", session="s")["todos"]
    assert [(todo["content"], todo["status"]) for todo in todos] == [("b", "completed"), ("a", "blocked")]


def test_a_newer_format_shows_in_status_and_is_still_read(forge):
    source = Log(version=2).prompt("Go.").add("session.novelty").reply().read(forge)
    assert source["unknownRecords"] == {"format version 2": 1, "session.novelty": 1}
    assert forge.turns("s", "prompt", "steps") == [("Go.", 1)]


def test_a_fork_names_its_original(forge):
    forge.lay_out("copilot-interactive")
    forge.call("import")
    original, fork = json.loads((RECORDINGS / "copilot-interactive/expected.json").read_text())
    starts = [event for event in forge.events() if event["type"] == "session/start" and "forkOf" in event["data"]]
    assert [(start["session"], start["data"]["forkOf"]) for start in starts] == [(fork, original)]


@pytest.mark.parametrize("more", [{"timestamp": "2027-01-01T00:00:00Z"}, {"cursor_version": "3"}, {}])
def test_claude_codes_hooks_give_nothing_to_another_host_that_runs_them(forge, more):
    forge.configure("compact_hint_tokens = 10_000")
    Log().prompt("Go.").reply().read(forge)
    payload = {"hook_event_name": "PostToolUse", "session_id": "s", **more}
    assert forge.call("hook", host="claude", payload=payload) == {}
    assert forge.call("hook", host="claude", payload=payload | {"hook_event_name": "PreCompact"}) == {}
    assert forge.marks("s") == []
    if more:
        assert not any(source["lastHookAt"] for source in forge.call("status")["sources"])
    assert "The context is at" in forge.call("hook", host="copilot", payload=payload)["output"]["additionalContext"]


def test_no_recorded_payload_is_taken_for_claude_codes(forge):
    forge.lay_out("copilot-interactive")
    for line in (RECORDINGS / "copilot-interactive/hooks.jsonl").read_text().splitlines():
        payload = json.loads(line.replace("/home/dev/.copilot", str(forge.home / ".copilot")))
        assert forge.call("hook", host="claude", payload=payload) == {}
    assert not any(source["lastHookAt"] or source["badLines"] for source in forge.call("import")["sources"])
    assert {session["host"] for session in forge.sessions().values()} == {"copilot"}


def test_a_large_output_is_read_from_the_file_that_was_just_saved_and_from_no_other(forge):
    log = Log().prompt("go")
    now = round(log.start.timestamp() * 1000)
    saved, old, link, gone = (f"{at}-copilot-tool-output-7-a1.txt" for at in (now, now - 10**6, now + 1, now + 2))
    forge.write(f"tmp/{saved}", b"the whole output"), forge.write(f"tmp/{old}", b"hush")
    (forge.home / "tmp" / link).symlink_to(forge.write("tmp/notes.txt", b"hush"))
    for name in (saved, old, link, gone, "notes.txt"):
        notice = f"Output too large to read at once (29.3 KB). Saved to: {forge.home}/tmp/{name}"
        log.tool("bash", f"{notice}\nthe preview\n<exited with exit code 2>", command="make")
    log.read(forge)
    results = [(each["output"].rpartition("\n")[2], each["exitCode"]) for each in stored(forge, "tool/result")]
    assert results == [("the whole output", 2), *[("the preview", 2)] * 4]
