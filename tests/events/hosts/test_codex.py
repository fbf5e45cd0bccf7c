import json

import pytest

from forge.events import zstd
from tests.support.forge import lines
from tests.support.transcripts import Codex


def shell(status, output=""):
    return f"Chunk ID: 1\nWall time: 0.1 seconds\nProcess {status}\nOutput:\n{output}"


def read(forge, log):
    log.write(forge)
    forge.call("import")


def test_a_step_is_a_token_count_whose_total_changed(forge):
    log = Codex("s").prompt("go").event("token_count", info=None).count(100, 10).count(100, 10, repeat=True)
    read(forge, log.event("user_message", message="more").say("ok").count(250, 5).done().add("session_meta", id="s"))
    assert forge.turns("s", "contextChars", "steps", "contextTokens", "outputTokens") == [(6, 2, 250, 15)]


def test_each_form_of_failure_counts_once(forge):
    log = Codex("s").prompt("go")
    log.call("ok", "exec_command", shell("exited with code 0", "Process exited with code 9"), cmd="cat log")
    log.item("function_call", call_id="both", name="exec_command", arguments='{"cmd": "false"}')
    log.event("exec_command_end", call_id="both", exit_code=1)
    log.item("function_call_output", call_id="both", output=shell("exited with code 1"))
    log.call("json", "shell", json.dumps({"output": "no", "metadata": {"exit_code": 2}}), command=["sh", "-c", "x y"])
    log.item("custom_tool_call", call_id="patch", name="apply_patch", input="*** Begin Patch\n*** Add File: a.py\n")
    log.event("patch_apply_end", call_id="patch", success=False)
    log.item("custom_tool_call_output", call_id="patch", output="could not write")
    read(forge, log.call("image", "view_image", "unable to locate image at `b.png`", path="b.png"))
    assert forge.turns("s", "toolCalls", "errors") == [(5, 4)]
    inputs = [event["data"]["input"] for event in forge.events(types=["tool/call"])]
    assert [each.get("command") or each["path"] for each in inputs] == ["cat log", "false", "x y", "a.py", "b.png"]


@pytest.mark.parametrize("with_end_event", [False, True])
def test_a_failure_that_a_later_poll_sees_belongs_to_its_command(forge, with_end_event):
    log = Codex("s").prompt("go").call("long", "exec_command", shell("running with session ID 7"), cmd="make")
    if with_end_event:
        log.event("exec_command_end", call_id="long", exit_code=2, aggregated_output="boom")
    read(forge, log.call("poll", "write_stdin", shell("exited with code 2", "boom"), session_id=7))
    assert forge.turns("s", "toolCalls", "errors") == [(2, 1)]
    (failure,) = [event["data"] for event in forge.events(types=["tool/result"]) if event["data"].get("error")]
    assert (failure["call"], failure["output"]) == ("long", "boom")


def test_commands_that_exist_only_as_javascript_are_kept(forge):
    code = (
        "const r = await tools.exec_command({cmd: \"echo \\\"cmd: 'x'\\\"\"}); await tools.exec_command({'cmd': 'ls'})"
    )
    log = Codex("s").prompt("go").item("custom_tool_call", call_id="c", name="exec", input=code)
    parts = [{"type": "input_text", "text": text} for text in ("Script completed\n", '{"chunk_id":"a","exit_code":3}')]
    read(forge, log.item("custom_tool_call_output", call_id="c", output=parts))
    assert forge.turns("s", "toolCalls", "errors") == [(1, 1)]
    assert forge.events(types=["tool/call"])[0]["data"]["input"]["command"] == "echo \"cmd: 'x'\"\nls"


def test_a_compaction_is_one_mark_and_its_request_is_no_step(forge):
    log = Codex("s").prompt("go").count(100, 10).say("The summary.").count(900, 90)
    history = [{"content": [{"type": "input_image", "image_url": "data:image/png;base64," + "PIXELS" * 10_000_000}]}]
    log.add("compacted", message="Another model wrote:\nThe summary.", replacement_history=history)
    read(forge, log.event("context_compacted").count(0, 0, repeat=True).count(50, 5).done().prompt("after"))
    assert forge.turns("s", "steps", "outputTokens") == [(2, 15), (0, 0)]
    assert len(forge.marks("s")) == 1
    assert b"PIXELS" not in forge.stored_bytes()


@pytest.mark.parametrize("child_first", [False, True])
def test_a_childs_replay_of_its_parent_counts_for_the_parent(forge, child_first):
    parent = Codex("parent").prompt("one").call("c1", "exec_command", shell("exited with code 0")).count().done()
    child = Codex("child", source={"subagent": {"thread_spawn": {"parent_thread_id": "parent"}}})
    child.records += [record | {"timestamp": "2026-04-01T00:00:00Z"} for record in parent.records]
    child.prompt("own").count(40, 4).done()
    for log in (child, parent) if child_first else (parent, child):
        read(forge, log)
    assert forge.turns("parent", "prompt", "toolCalls") == [("one", 1)]
    assert forge.turns("child", "prompt", "toolCalls", "steps") == [("own", 0, 1)]
    assert forge.sessions()["child"]["inputTokens"] == 40


def test_a_rollout_that_is_compressed_and_then_resumed_stays_one_session(forge):
    log = Codex("s").prompt("one").count().done()
    read(forge, log)
    (forge.home / log.path).unlink()
    forge.write(log.path + ".zst", zstd.compress(lines(log.records)))
    forge.call("import")
    read(forge, log.prompt("two").count().done())
    assert forge.turns("s", "prompt", "steps") == [("one", 1), ("two", 1)]


def test_one_large_frame_is_read_whole(forge):
    log = Codex("s")
    for number in range(150):
        log.prompt(f"turn {number}").say("x" * 40_000).count().done()
    forge.write(log.path + ".zst", zstd.compress(lines(log.records).rstrip()))
    assert forge.call("import")["turns"] == 150
    assert forge.turns("s")[-1]["endAt"]


def test_a_call_id_that_a_gateway_uses_again_is_a_new_call(forge):
    log = Codex("s")
    for _ in range(2):
        log.prompt("go")
        for command in ("one", "two"):
            log.call("call_0", "exec_command", shell("exited with code 1"), cmd=command)
    read(forge, log)
    assert forge.turns("s", "toolCalls", "errors") == [(2, 2), (2, 2)]


def test_a_number_too_large_to_remember_costs_only_its_line(forge):
    log = Codex("s").prompt("go").item("function_call", call_id="c", name="shell", arguments="{}")
    log.event("exec_command_end", call_id="c", exit_code=-(2**70)).done().prompt("again").write(forge)
    (source,) = [each for each in forge.call("import")["sources"] if each["files"]]
    assert (source["badLines"], len(forge.turns("s"))) == (1, 2)
