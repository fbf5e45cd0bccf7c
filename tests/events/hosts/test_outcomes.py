"""How calls ended and what steps cost, in the hosts other than Claude Code."""

from tests.support.transcripts import Codex, dsh_log, dsh_turn


def fields(forge, kind, *names):
    forge.call("import")
    return [tuple(map(event["data"].get, names)) for event in forge.events() if event["type"] == kind]


def test_codex_says_why_a_call_stopped_and_which_model_ran(forge):
    log = Codex("s").prompt("go").add("turn_context", model="gpt-x")
    log.call("a", "exec_command", "exec command rejected by user").call("b", "exec_command", "aborted by user after 1s")
    log.call("c", "shell", "Exit code: 124\nWall time: 10 seconds\nOutput:\ncommand timed out after 10000 milliseconds")
    usage = {"input_tokens": 90, "cached_input_tokens": 80, "output_tokens": 1}
    log.event("token_count", info={"total_token_usage": usage, "last_token_usage": usage}).write(forge)
    assert fields(forge, "tool/result", "stopped") == [("denied",), ("interrupted",), ("timeout",)]
    assert fields(forge, "step/end", "model", "inputTokens", "cacheReadTokens") == [("gpt-x", 90, 80)]


def test_a_dsh_job_that_outlives_its_call_gets_a_second_result(forge):
    def job(call, settles_first):
        started = [("tool/call", {"callId": call, "name": "bash", "arguments": "{}"})]
        started.append(("job/registered", {"jobId": call, "toolCall": {"callId": call}}))
        result = ("tool/result", {"callId": call, "content": "text"})
        settled = ("job/settled", {"jobId": call, "status": "completed", "detail": "exit code: 3"})
        return [*started, settled, result] if settles_first else [*started, result, settled]

    forge.write(".dsh/sessions/app/main/session.jsonl.zstd", dsh_log([*dsh_turn(1, "go"), *job("a", 1), *job("b", 0)]))
    ends = [("a", None, None), ("b", True, None), ("b", None, 3)]
    assert fields(forge, "tool/result", "call", "running", "exitCode") == ends


def test_gemini_keeps_a_saved_output_and_a_denial(forge):
    def call(name, status, output):
        result = [{"functionResponse": {"id": name, "response": {"output": output}}}]
        return {"id": name, "name": "run_shell_command", "status": status, "result": result}

    saved = forge.write(".gemini/tmp/app/tool-outputs/session-s/shell_1.txt", b"all of it")
    preview = f"Output too large. Showing first 8,000 and last 32,000 characters. For full output see: {saved}\nall"
    denied = "[Operation Cancelled] Reason: User denied execution."
    reply = {"id": "1", "type": "gemini", "toolCalls": [call("a", "success", preview), call("b", "cancelled", denied)]}
    forge.write(".gemini/tmp/app/chats/session-s.jsonl", [{"sessionId": "s", "projectHash": "abc"}, reply])
    assert fields(forge, "tool/result", "output", "stopped") == [("all of it", None), (denied, "denied")]
