from tests.support.transcripts import Claude


def read(forge, log):
    log.write(forge)
    forge.call("import")


def test_only_what_a_person_typed_opens_a_turn(forge):
    log = Claude("s").turn("first")
    for injected in ("<task-notification>x", "<bash-stdout>x", "[Request interrupted by user]", "<persisted-output>"):
        log.user(injected)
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
