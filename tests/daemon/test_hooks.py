import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime

import psutil
import pytest

from forge.actions.setup import launchers
from tests.support.forge import event, eventually, fixed, prompt, ran, step
from tests.support.transcripts import Claude, Codex


@pytest.fixture
def hook(forge):
    """Runs the installed hook as a host would, and returns the text for the model."""

    def run(name, log=None, host="claude", raw=None, **fields):
        payload = {"hook_event_name": name, "session_id": "s", **fields}
        if log:
            payload["transcript_path"] = str(log.write(forge))
        given = json.dumps(payload, indent=1).encode() if raw is None else raw
        done = subprocess.run(
            launchers.hook_line(host).removesuffix("|| true"), shell=True, input=given, capture_output=True, timeout=30
        )
        assert (done.returncode, done.stderr) == (0, b"")
        if not done.stdout:
            return ""
        output = json.loads(done.stdout)["hookSpecificOutput"]
        assert output["hookEventName"] == name
        return output["additionalContext"]

    return run


def live():
    return Claude("s", start=datetime.now(UTC))


def due(forge, session="s"):
    return [notice["kind"] for notice in forge.call("notices", session=session)["notices"]]


def acknowledge(forge):
    return forge.json("notices", "--session", "s", "--ack")["notices"]


def test_with_no_daemon_the_hook_starts_one_which_catches_up(forge, hook):
    assert hook("Stop", live().turn("one")) == ""
    eventually((forge.folder / "forge.sock").exists)
    assert forge.turns("s", "prompt") == [("one",)]


def test_a_hung_daemon_or_a_silent_host_cannot_hold_the_hook(forge, hook):
    pid = forge.start()
    os.kill(pid, signal.SIGSTOP)
    try:
        assert hook("PostToolUse", tool_response="x" * 5_000_000) == ""
    finally:
        os.kill(pid, signal.SIGCONT)
    with subprocess.Popen(launchers.hook_words("claude"), stdin=subprocess.PIPE) as waiting:
        assert waiting.wait(30) == 0


@pytest.mark.parametrize(
    "raw",
    [
        b"",
        b"not json",
        b"[]",
        b'{"session_id": 5}',
        b"\xff",
        b'{"session_id": "x", "transcript_path": "/\\u0000.jsonl"}',
    ],
)
def test_a_payload_that_makes_no_sense_is_passed_over(forge, hook, raw):
    forge.start()
    assert hook("", raw=raw) == ""
    assert forge.run("hook", "claude", stdin=raw).returncode == forge.run("hook", "nonsense", stdin=raw).returncode == 0
    assert "internal error" not in (forge.folder / "forge.log").read_text()


def test_the_hook_loads_no_module_written_in_python(forge):
    forge.start()
    command = [sys.executable, "-X", "importtime", *launchers.hook_words("claude")[1:]]
    loaded = subprocess.run(command, input="{}", capture_output=True, text=True).stderr
    assert loaded.strip().rsplit(maxsplit=1)[-1] == "_socket"
    assert " json" not in loaded and " os\n" not in loaded


def test_a_compaction_gives_one_mark_and_one_brief(forge, hook):
    forge.start()
    log = live().turn("Fix the flaky upload test", calls=3)
    assert hook("PreCompact", log, trigger="manual") == ""
    assert [(mark["pending"], mark["trigger"]) for mark in forge.marks("s")] == [(True, "manual")]
    assert "Fix the flaky upload test" in hook("SessionStart", log, source="compact")
    eventually(lambda: len(forge.events(types=["notice/given"])) == 2)
    assert hook("UserPromptSubmit", log.compact()) == hook("PostToolUse", log.turn("more")) == ""
    assert [mark["pending"] for mark in forge.marks("s")] == [False]


def test_the_brief_has_what_reached_the_transcript_during_the_compaction(forge, hook):
    forge.start()
    log = live().turn("Fix the flaky upload test").tool(command="make lint")
    log.tool(command="cargo test", output="Exit code 101\nerror: no such crate", error=True)
    late_result = log.records.pop()
    hook("PreCompact", log)
    before = hook("SessionStart", log, source="compact")
    assert "make lint" in before and "no such crate" not in before

    hook("PreCompact", log.compact())
    forge.call("events", session="s")  # It is answered after the brief's preparation.
    log.records.append(late_result)
    after = hook("SessionStart", log, source="compact")
    assert "no such crate" in after and after == forge.call("brief", session="s")["text"]


def test_the_brief_leaves_out_what_was_forgotten_during_the_compaction(forge, hook):
    original = Claude("original").turn("Set up the billing export").tool(command="make private-export")
    fork = original.fork("s").turn("Go on with the billing export").tool(command="make lint")
    original.write(forge), fork.write(forge)
    forge.json("import")
    assert "private-export" in forge.call("brief", session="s")["text"]
    hook("PreCompact", fork)
    forge.call("forget", session="original", yes=True)
    brief = hook("SessionStart", fork, source="compact")
    assert "make lint" in brief and "private-export" not in brief


def test_where_no_hook_follows_a_compaction_the_next_one_brings_the_brief(forge, hook):
    forge.start()
    log = Codex("s").prompt("Port the parser to the new API")
    assert hook("UserPromptSubmit", log, host="codex") == ""
    assert hook("Stop", log.add("compacted", message=""), host="codex") == ""
    assert "Port the parser" in hook("SessionStart", log, host="codex", source="resume")
    assert hook("UserPromptSubmit", log, host="codex") == ""


def test_geminis_precompress_opens_no_mark_and_its_subagents_get_no_notice(forge, hook):
    call = event("tool/call", call="c", name="invoke_agent", input={})
    forge.append("s", prompt(), step(400_000), call)
    assert hook("PreCompress", host="gemini") == hook("AfterTool", host="gemini", tool_name="read_file") == ""
    assert forge.marks("s") == []
    assert "400k" in hook("AfterTool", host="gemini", tool_name="invoke_agent")


def test_a_notice_waits_for_a_hook_that_reaches_the_main_agent_and_is_given_once(forge, hook):
    forge.start()
    log = live().turn("work", calls=198).fix()
    assert hook("Stop", log) == hook("PreCompact", log, agent_id="a") == hook("PostToolUse", log, agent_id="a") == ""
    assert "200 tool calls" in hook("PostToolUse", log)
    assert hook("PostToolUse", log) == ""
    eventually(lambda: not due(forge))
    forge.kill()
    forge.start()
    assert hook("PostToolUse", log) == ""


def test_a_notice_that_was_not_delivered_is_offered_again(forge, hook):
    forge.append("s", prompt(), step(300_000))
    payload = {"hook_event_name": "PostToolUse", "session_id": "s"}
    assert forge.call("hook", host="claude", payload=payload)["output"]
    assert "300k" in eventually(lambda: hook("PostToolUse"))


def test_old_history_raises_nothing_and_counting_starts_from_there(forge, hook):
    log = Claude("s").turn("long ago", calls=250).compact().reply("full", inputs=500_000)
    log.write(forge)
    forge.call("import")
    assert due(forge) == []
    assert hook("SessionStart", log, source="resume") == hook("PostToolUse", log.turn("now", calls=196).fix()) == ""
    assert "New turns that may be worth a skill: 2 (" in hook("PostToolUse", log.tool())


def test_the_window_that_a_hook_reports_lowers_the_threshold(forge, hook):
    forge.start()
    log = live().user("go").reply("ok", inputs=150_000)
    assert hook("PostToolUse", log) == ""
    assert "150k" in hook("PostToolUse", log, context_window={"context_window_size": 200_000})


def test_a_plan_that_only_the_hook_saw_is_recorded(forge, hook):
    forge.start()
    plan = {"plan": [{"step": "computed", "status": "pending"}]}
    hook("PostToolUse", Codex("s").prompt("go"), host="codex", tool_name="update_plan", tool_input=plan)
    assert forge.call("tasks", session="s")["todos"] == [{"content": "computed", "status": "pending"}]


def test_the_two_tracks_are_independent_and_need_a_new_candidate(forge):
    forge.append("s", prompt(), *[step()] * 200)
    assert due(forge) == []
    forge.append("s", *ran("c") * 88, *fixed())
    assert due(forge) == due(forge) == ["work"]
    assert len(acknowledge(forge)) == 1
    forge.append("s", prompt(), *ran("c") * 107, *fixed(), *[step()] * 199)
    assert due(forge) == []
    forge.append("s", *ran("c"))
    assert len(acknowledge(forge)) == 1
    forge.append("s", step())
    assert due(forge) == []
    forge.append("s", prompt(), *fixed())
    assert due(forge) == ["work"]
    forge.json("distill", 3)
    assert due(forge) == []


def test_the_context_notice_comes_once_in_each_segment(forge):
    forge.append("s", prompt(), step(299_999))
    assert due(forge) == []
    forge.append("s", step(300_000))
    assert [notice["kind"] for notice in acknowledge(forge)] == ["pressure"]
    for events in ([step(900_000)], [event("compaction/start"), event("compaction/end", error="x"), step(900_000)]):
        forge.append("s", *events)
        assert due(forge) == []
    forge.append("s", event("compaction/end"), event("compaction/start"), event("compaction/end", error="x"))
    assert due(forge) == []
    forge.append("s", step(310_000))
    forge.call("rebuild")
    assert due(forge) == ["pressure"]
    forge.append("sub", event("session/start", parent="s"), prompt(), step(900_000))
    assert due(forge, "sub") == []
    assert forge.turns("s", "eventCount") == [(11,)]


def test_a_known_error_gets_its_earlier_fix_once_and_only_in_its_project(forge, hook):
    def fails(log):
        failure = {"tool_input": {"command": "python x.py"}, "error": "Exit code 127\nsh: 1: python: not found"}
        return hook("PostToolUseFailure", log, session_id=log.session, tool_name="Bash", **failure)

    Claude("earlier").user("go").fix().write(forge)
    forge.call("import")
    log = live().user("go")
    assert '"python app.py" failed, and then "python3 app.py" worked' in fails(log)
    assert fails(log) == ""
    assert fails(Claude("elsewhere", cwd="/work/other", start=datetime.now(UTC)).user("go")) == ""
    forge.configure("hints_enabled = false")
    assert fails(Claude("quiet", start=datetime.now(UTC)).user("go")) == ""


def test_a_hint_that_the_indexes_were_too_late_for_comes_with_a_later_hook_while_it_is_of_use(forge, hook):
    failure = {"tool_input": {"command": "python x.py"}, "error": "Exit code 127\nsh: 1: python: not found"}
    forge.call("import")
    logs = [Claude(name, start=datetime.now(UTC)).user("go") for name in ("stuck", "cured")]
    with closing(sqlite3.connect(forge.folder / "index.db")) as index:
        index.execute("BEGIN IMMEDIATE")
        forge.append("earlier", event("session/start", cwd="/work/app"), prompt(), *fixed())
        for log in logs:
            log.tool(command="python x.py", output=failure["error"], error=True)
            assert hook("PostToolUseFailure", log, session_id=log.session, tool_name="Bash", **failure) == ""
    for log, command in zip(logs, ("ls", "python3 x.py"), strict=True):
        log.tool(command=command).write(forge)
        forge.call("import")
        said = hook("PostToolUse", log, session_id=log.session, tool_name="Bash", tool_input={"command": command})
        assert ("has happened in this project" in said) == (log.session == "stuck")


def test_a_streaming_agent_gets_the_hint_among_its_notices(forge):
    forge.append("earlier", event("session/start", cwd="/app"), prompt(), *fixed())
    forge.append("s", event("session/start", cwd="/app"), prompt(), step(), *fixed()[:2])
    assert [notice["kind"] for notice in acknowledge(forge)] == ["hint"]
    assert due(forge) == []


def test_a_hook_does_not_wait_for_a_rebuild_and_its_notice_comes_afterwards(forge):
    forge.configure("notify_after_tools = 2")
    payload = {"hook_event_name": "PostToolUse", "session_id": "s"}
    forge.append("s", prompt())
    forge.call("hook", host="claude", payload=payload)
    forge.append("s", prompt(), *fixed())
    forge.append("large", *[each for number in range(3000) for each in ran(str(number), f"make {number}")])
    forge.call("search", query="make")
    daemon = psutil.Process(forge.call("hello")["pid"])
    with forge.connect() as wire:
        wire.send("rebuild")
        (worker,) = eventually(lambda: [each for each in daemon.children() if "index_worker" in str(each.cmdline())])
        worker.suspend()
        try:
            assert forge.call("hook", host="claude", payload=payload) == {}
        finally:
            worker.resume()
        assert "result" in wire.receive()
    assert "[forge]" in str(eventually(lambda: forge.call("hook", host="claude", payload=payload)))


@pytest.mark.parametrize("background", [False, True])
def test_a_compaction_that_may_be_a_subagents_gets_no_brief_until_the_transcript_shows_it(forge, hook, background):
    log = live().user("Fix the flaky upload test")
    if background:
        log.tool("Agent", "Started.", prompt="Look around")
        child = live().user("Look around", uuid="first").tool(command="ls")
        own = [
            record | {"isSidechain": True, "agentId": "a", "uuid": f"a{n}"} for n, record in enumerate(child.records)
        ]
        forge.write(log.path.replace(".jsonl", "/subagents/agent-a.jsonl"), own)
    else:
        log.reply({"type": "tool_use", "id": "call", "name": "Agent", "input": {}})
    log.write(forge)
    forge.call("import")
    for named in ({"agent_id": "a"}, {}):
        assert hook("PreCompact", log, trigger="auto", **named) == ""
        assert hook("SessionStart", log, source="compact", **named) == ""
    assert (hook("PostToolUse", log), forge.marks("s")) == ("", [])

    assert "flaky upload" in hook("PostToolUse", log.compact())
    eventually(lambda: len(forge.events(types=["notice/given"])) == 2)
    hook("PreCompact", log.turn("more", calls=0), trigger="manual")
    assert "flaky upload" in hook("SessionStart", log, source="compact")
    assert len(forge.marks("s")) == 2


def test_after_setup_is_removed_the_daemon_stops_and_a_running_agents_hook_starts_none(forge, hook):
    forge.json("setup", "claude", "codex")
    forge.start()
    assert "stays for claude" in forge.json("setup", "codex", "--remove")["notes"][0]
    forge.json("setup", "--remove", "--dry-run")
    assert forge.json("status")["running"]
    assert "has stopped" in forge.json("setup", "claude", "--remove")["notes"][0]
    hook("PreCompact", live().turn("private"))
    assert not forge.json("status")["running"]
    assert (forge.folder / "forge.log").read_text().count("started") == 1

    forge.json("setup", "claude")
    hook("Stop")
    eventually(lambda: forge.json("status")["running"])
