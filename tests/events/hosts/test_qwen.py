import json

from tests.support.forge import RECORDINGS


class Log:
    def __init__(self):
        self.records, self.last = [], None

    def add(self, type, *parts, **fields):
        own = {"uuid": f"r{len(self.records)}", "parentUuid": self.last, "sessionId": "s", "cwd": "/work/app"}
        own |= {"type": type, "timestamp": f"2027-01-01T00:00:{len(self.records):02}Z"}
        listed = [{"text": part} if isinstance(part, str) else part for part in parts]
        self.records.append(own | fields | ({"message": {"parts": listed}} if parts else {}))
        self.last = own["uuid"]
        return self

    def turn(self, text):
        return self.add("user", text).add("assistant", "Done.")

    def shell(self, command, status="success", **response):
        call = {"id": f"call{len(self.records)}", "name": "run_shell_command"}
        self.add("assistant", {"functionCall": call | {"args": {"command": command}}})
        answer = {"functionResponse": call | {"response": response}}
        return self.add("tool_result", answer, toolCallResult={"status": status})

    def rewind(self, text):
        self.last = next(each for each in self.records if text in str(each.get("message")))["parentUuid"]
        return self.add("system", subtype="rewind")

    def read(self, forge):
        forge.write(".qwen/projects/-work-app/chats/s.jsonl", self.records)
        return next(source for source in forge.call("import")["sources"] if source["host"] == "qwen")


def stored(forge, kind):
    return [event["data"] for event in forge.events() if event["type"] == kind]


def report(output, code):
    status = f"Error: (none)\nExit Code: {code}\nSignal: (none)\nProcess Group PGID: (none)"
    return f"Command: x\nDirectory: (root)\nOutput: {output}\n{status}\n\n[forge] A notice."


def test_a_rewind_undoes_the_turns_after_the_record_that_it_follows(forge):
    log = Log().turn("first").turn("second").turn("third").rewind("second").turn("fourth")
    log.read(forge)
    assert forge.turns("s", "rewound") == [(False,), (True,), (True,), (False,)]
    log.rewind("first").turn("fifth").read(forge)
    assert forge.turns("s", "rewound") == [(True,)] * 4 + [(False,)]


def test_how_each_call_ended(forge):
    log = Log().add("user", "Go.").shell("make", "error", error=report(report("quoted", 0), 2))
    log.shell("true", output=report("(empty)", 0)).shell("serve", output="Background shell started.\nid: bg_1\npid: 9")
    log.shell("hang", "error", error="Command timed out after 9ms.\n\n[forge] A notice.")
    log.shell("rm x", "cancelled", error="[Operation Cancelled] Reason: User did not allow tool call")
    ended = "<task-id>bg_1</task-id><status>failed</status><exit-code>4</exit-code>"
    ended += '<output-tail truncated="false">a &lt; b</output-tail>'
    log.add("user", f"<task-notification>\n{ended}</task-notification>", subtype="notification").read(forge)

    commands = {call["call"]: call["input"]["command"] for call in stored(forge, "tool/call")}
    results = {commands[result.pop("call")]: result for result in stored(forge, "tool/result")}
    assert results.pop("rm x")["stopped"] == "denied"
    assert results == {
        "make": {"output": report("quoted", 0), "error": True, "exitCode": 2},
        "true": {"output": "", "exitCode": 0},
        "serve": {"output": "a < b", "error": True, "exitCode": 4},
        "hang": {"output": "Command timed out after 9ms.", "error": True, "stopped": "timeout"},
    }


def test_a_prompt_is_what_was_typed(forge):
    hook = "<qwen:user-prompt-submit-context>\nA notice.\n</qwen:user-prompt-submit-context>"
    log = Log().add("user", "Read @a", "\n--- Content from referenced files ---", "Its text", hook)
    log.add(
        "user",
        "[Sent while you worked] And b.",
        subtype="mid_turn_user_message",
        systemPayload={"displayText": "And b."},
    )
    log.add("user", "Wake up.", subtype="cron", provenance="system")
    log.add("system", subtype="slash_command", systemPayload={"rawCommand": "/review", "sentToModel": True})
    log.add("user", "The command's text")
    log.add("system", subtype="custom_title", systemPayload={"customTitle": "Mine", "titleSource": "manual"})
    assert log.add("system", subtype="novelty").read(forge)["unknownRecords"] == {"system/novelty": 1}
    assert [message["text"] for message in stored(forge, "user/message")] == ["Read @a", "And b.", "/review"]
    assert (len(forge.turns("s")), forge.sessions()["s"]["title"]) == (2, "Mine")


def test_reasoning_counts_once_however_the_provider_reports_it(forge):
    log = Log()
    for output in (30, 20):
        usage = {"promptTokenCount": 100, "candidatesTokenCount": output, "thoughtsTokenCount": 10}
        log.add("user", "Go.").add("assistant", "Done.", usageMetadata=usage | {"totalTokenCount": 130})
    log.read(forge)
    assert forge.turns("s", "outputTokens") == [(30,), (30,)]


def test_the_recording_has_its_rewind_its_refusal_and_its_mcp_calls_by_name(forge):
    forge.lay_out("qwen-interactive")
    forge.call("import")
    original, _ = json.loads((RECORDINGS / "qwen-interactive/expected.json").read_text())
    assert [prompt for prompt, rewound in forge.turns(original, "prompt", "rewound") if rewound] == [
        "Rename the project."
    ]
    assert {"reason": "error"} in stored(forge, "turn/end")
    lookups = {call["input"]["key"] for call in stored(forge, "tool/call") if call["name"] == "mcp__notes__lookup"}
    assert lookups == {"style", "missing"}
