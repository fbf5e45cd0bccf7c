import json

from tests.support.transcripts import Claude


def read(forge, log):
    log.write(forge)
    forge.call("import")


def test_only_what_a_person_typed_opens_a_turn(forge):
    log = Claude("s").turn("first")
    for injected in ("<task-notification>x", "<bash-stdout>x", "[Request interrupted by user]", "<persisted-output>"):
        log.user(injected)
    log.user("Tool loaded.")
    log.user("<system-reminder>x</system-reminder>").user("body", isMeta=True).user("x", origin={"kind": "peer"})
    log.user("<command-name>/plugin</command-name>").user("<local-command-stdout>ok</local-command-stdout>")
    log.user("<command-message>compact</command-message><command-name>/compact</command-name>")
    log.user("<command-name>/review</command-name><command-args>7</command-args>").user("Body", isMeta=True).reply("ok")
    log.user("<command-message>ship</command-message>\n<command-name>/ship</command-name>")
    log.user([{"type": "text", "text": "<ide_opened_file>a.py</ide_opened_file>"}, {"type": "text", "text": "why?"}])
    log.user("<ide_selection>x = 1</ide_selection>\nand this")
    log.user("<bash-input>git status</bash-input>")
    read(forge, log)
    typed = ["first", "/review 7", "/ship", "why?", "and this", "!git status"]
    assert forge.turns("s", "prompt", "contextChars") == [(text, len(text)) for text in typed]


def test_usage_that_grows_over_the_lines_of_a_response_counts_once_at_its_largest(forge):
    log = Claude("s").user("go")
    for outputs in (9, 9, 159, 12):
        read(forge, log.reply(f"part {outputs}", id="one", inputs=500, outputs=outputs))
    assert forge.turns("s", "steps", "contextTokens", "outputTokens", "estTokens") == [(1, 500, 159, 659)]
    assert forge.call("signals", session="s")["stats"]["totalTokens"] == 659
    assert forge.call("extract", session="s", start=1)["text"].count("[assistant]") == 4


def test_a_subagent_counts_once_from_progress_records_or_its_own_file(forge):
    agent = Claude("agent").turn("look", calls=2)
    log = Claude("s").user("delegate")
    for record in agent.records[:3]:
        log.add("progress", data={"type": "agent_progress", "agentId": "a1", "message": record})
    log.add("progress", data={"type": "bash_progress", "output": "noise"})
    read(forge, log)
    assert (forge.sessions()["a1"]["parent"], forge.turns("a1", "toolCalls")) == ("s", [(1,)])

    own = [record | {"isSidechain": True, "agentId": "a1", "sessionId": "s"} for record in agent.records]
    forge.write(".claude/projects/-work-app/s/subagents/agent-a1.jsonl", own)
    forge.call("import")
    assert (forge.turns("a1", "toolCalls"), forge.turns("s", "toolCalls")) == ([(2,)], [(0,)])


def test_text_added_to_an_approval_joins_the_turn(forge):
    log = Claude("s").user("go").tool()
    log.records[-1]["message"]["content"].append({"type": "text", "text": "and test"})
    read(forge, log)
    assert forge.turns("s", "contextChars") == [(10,)]


def test_a_microcompaction_is_not_a_compaction(forge):
    read(forge, Claude("s").turn("a").add("system", subtype="microcompact_boundary").turn("b").compact())
    assert [(mark["turn"], mark["trigger"]) for mark in forge.marks("s")] == [(2, "auto")]


def test_a_title_that_the_user_gave_wins(forge):
    log = Claude("s").turn("a prompt")
    log.records.insert(0, {"type": "custom-title", "customTitle": "Mine"})
    log.records += [{"type": "ai-title", "aiTitle": "The host's"}, {"type": "summary", "summary": "Old"}]
    read(forge, log)
    assert forge.sessions()["s"]["title"] == "Mine"


def test_tasks_change_only_when_the_call_worked(forge):
    log = Claude("s").user("plan")
    for number in "123":
        log.tool("TaskCreate", outcome={"task": {"id": number}}, subject=f"task {number}")
    log.user("work").tool("TaskUpdate", taskId="1", status="completed", subject="renamed")
    log.tool("TaskUpdate", taskId="2", status="deleted")
    log.tool("TaskUpdate", outcome={"success": False}, taskId="3", status="completed")
    read(forge, log.tool("TodoWrite", error=True, todos=[]))
    assert forge.call("tasks", session="s")["todos"] == [
        {"id": "1", "content": "renamed", "status": "completed"},
        {"id": "3", "content": "task 3", "status": "pending"},
    ]
    assert forge.call("tasks", session="s", atTurn=1)["progress"]["pending"] == 3


def test_images_signatures_and_duplicate_payloads_are_not_stored(forge):
    image = {"type": "image", "source": {"type": "base64", "data": "PIXELS" * 99}}
    log = Claude("s").user([{"type": "text", "text": "see"}, image])
    log.reply({"type": "thinking", "thinking": "hm", "signature": "SIGNATURE"})
    read(forge, log.tool("Read", output=[image], outcome={"originalFile": "DUPLICATE"}, file_path="/a.png"))
    stored = forge.stored_bytes()
    assert not any(marker in stored for marker in (b"PIXELS", b"SIGNATURE", b"DUPLICATE"))
    assert forge.events(types=["tool/call"])[0]["data"]["input"] == {"path": "/a.png"}


def test_a_call_id_that_a_gateway_uses_again_is_a_new_call(forge):
    log = Claude("s").user("go")
    for _ in range(3):
        log.reply({"type": "tool_use", "id": "call_0", "name": "Bash", "input": {}})
        log.user([{"type": "tool_result", "tool_use_id": "call_0", "is_error": True}])
    read(forge, log)
    assert forge.turns("s", "toolCalls", "errors") == [(3, 3)]


def data_of(forge, kind):
    return [event["data"] for event in forge.events(session="s") if event["type"] == kind]


def test_words_typed_in_a_rejection_or_left_only_in_the_queue_are_the_persons_once(forge):
    rejected = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:"
    log = Claude("s").user("go").tool(output=f"{rejected}\nuse pnpm", error=True).tool(output=f"{rejected}\nquoted")
    for text, leaves in (("only queued", "remove"), ("attached", "remove"), ("taken back", "popAll")):
        log.add("queue-operation", operation="enqueue", content=text).add("queue-operation", operation=leaves)
        if text == "attached":
            log.add("attachment", attachment={"type": "queued_command", "prompt": text})
        read(forge, log)
        read(forge, log.reply("ok"))
    assert [said["text"] for said in data_of(forge, "user/message")] == ["go", "use pnpm", "only queued", "attached"]
    assert [result.get("stopped") for result in data_of(forge, "tool/result")] == ["denied", None]
    assert [hit["kind"] for hit in forge.call("search", query="pnpm", all=True)["hits"]] == ["prompt"]
    assert len(forge.turns("s")) == 1


def test_a_background_command_ends_in_the_turn_that_started_it(forge):
    log = Claude("s").user("go")
    for task in ("b1", "b2"):
        log.tool(command="make", output=f"Command running in background with ID: {task}. Output is being written")
    summary = '<summary>Background command "make" failed with exit code 2</summary>'
    log.user("next").user(f"<task-notification><task-id>b1</task-id><status>failed</status>{summary}")
    read(forge, log.tool("TaskStop", output='{"message":"Successfully stopped task: b2 (make)"}'))
    results = [
        (each.get("running"), each.get("exitCode"), each.get("stopped")) for each in data_of(forge, "tool/result")
    ]
    assert results == [(True, None, None)] * 2 + [(None, 2, None), (None, None, None), (None, None, "interrupted")]
    assert forge.turns("s", "errors") == [(1,), (0,)]


def test_a_step_keeps_its_model_and_its_cache_use(forge):
    usage = {"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300, "output_tokens": 4}
    usage["cache_creation"] = {"ephemeral_5m_input_tokens": 100, "ephemeral_1h_input_tokens": 200}
    read(forge, Claude("s").user("go").add("assistant", message={"id": "m", "model": "opus", "usage": usage}))
    cache = {"cacheReadTokens": 20, "cacheWriteTokens": 300, "cacheWrite1hTokens": 200}
    assert data_of(forge, "step/end") == [{"inputTokens": 321, "outputTokens": 4, "model": "opus"} | cache]


def test_a_saved_output_is_read_only_from_the_sessions_own_folder(forge):
    folder = ".claude/projects/-work-app/s/tool-results"
    forge.write(f"{folder}/big.txt", b"first\n" + b"filler line\n" * 500_000 + b"last")
    forge.write("other/tool-results/theirs.txt", b"private")
    theirs = forge.home / "other/tool-results/theirs.txt"
    (forge.home / folder / "link.txt").symlink_to(theirs)
    log = Claude("s").user("go")
    for path in (f"/old/home/{folder}/big.txt", theirs, forge.home / folder / "link.txt"):
        log.tool(output=f"<persisted-output>\nOutput too large (6MB). Full output saved to: {path}\n\nPreview")
    read(forge, log)
    whole, *previews = [result["output"] for result in data_of(forge, "tool/result")]
    assert whole.startswith("first") and whole.endswith("last") and len(whole) < 101_000
    assert [preview[-7:] for preview in previews] == ["Preview"] * 2


def test_what_is_filed_under_another_session_goes_to_its_own_at_its_time(forge):
    resumed = Claude("s").turn("one").turn("two").turn("three")
    left = Claude("left").turn("other")
    left.records += resumed.records[4:8]
    del resumed.records[4:8]
    left.records += [{"type": "custom-title", "customTitle": name, "sessionId": name} for name in ("s", "unknown")]
    left.records.append({"type": "summary", "summary": "Its own", "leafUuid": left.records[3]["uuid"]})
    read(forge, left)
    read(forge, resumed)
    assert forge.turns("s", "prompt") == [("one",), ("two",), ("three",)]
    assert {name: session["title"] for name, session in forge.sessions().items()} == {"s": "s", "left": "Its own"}


def test_a_record_is_read_after_one_that_was_cut_short_and_at_the_end_of_a_file(forge):
    log = Claude("s").user("one").user("lost").user("two").user("three").user("four")
    one, lost, two, three, four = (json.dumps(record).encode() for record in log.records)
    forge.write(log.path, one + b"\n" + lost[:40] + two + b"\n" + three + b"\0\0" + four)
    assert sum(source["badLines"] for source in forge.call("import")["sources"]) == 1
    assert forge.turns("s", "prompt") == [("one",), ("two",), ("three",), ("four",)]


def test_a_return_to_a_folder_is_recorded(forge):
    log, folders = Claude("s").user("go"), ["/app/web", "/app", "/app/web", "/app"]
    for folder in folders:
        log.user("on", cwd=folder)
    read(forge, log)
    assert [each["data"]["movedTo"] for each in forge.events(session="s") if "movedTo" in each["data"]] == folders
