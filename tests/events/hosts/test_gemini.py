import hashlib
import json

HEADER = {"sessionId": "s", "projectHash": "abc", "startTime": "2026-01-01T00:00:00Z"}


def test_a_rewritten_json_document_is_read_again_without_duplicates(forge):
    result = [{"functionResponse": {"id": "c", "response": {"output": "Output: no\nExit Code: 2\nSignal: (none)"}}}]
    call = {"id": "c", "name": "run_shell_command", "args": {"command": "x"}, "status": "success", "result": result}
    tokens = {"input": 90, "output": 5, "thoughts": 2}
    messages = [
        {"id": "1", "type": "user", "content": "first"},
        {"id": "2", "type": "gemini", "content": "", "tokens": tokens, "toolCalls": [call]},
        {"id": "3", "type": "info", "content": "A notice."},
        {"id": "4", "type": "user", "content": "second"},
    ]
    forge.write(".gemini/projects.json", b'{"projects": {"/work/app": "app"}}')
    unfinished = {"id": "2", "type": "gemini", "content": "", "tokens": {"input": 90, "output": 1}}
    for written in ([messages[0], unfinished], messages):
        document = json.dumps(HEADER | {"messages": written}, indent=2)
        forge.write(".gemini/tmp/app/chats/session-2026-01-01T00-00-s.json", document.encode())
        forge.call("import")
    assert forge.turns("s", "prompt", "errors", "outputTokens") == [("first", 1, 7), ("second", 0, 0)]
    assert forge.sessions()["s"]["cwd"] == "/work/app"


def test_the_last_copy_of_a_message_wins_and_hook_text_is_not_the_users(forge):
    records = [
        HEADER,
        {"id": "1", "type": "user", "content": [{"text": "go"}, {"text": "<hook_context>added</hook_context>"}]},
        {"id": "2", "type": "gemini", "content": "draft", "tokens": {"input": 10, "output": 1}},
        {"id": "2", "type": "gemini", "content": "final", "tokens": {"input": 10, "output": 8}},
        {"id": "3", "type": "user", "content": [{"text": "this one failed"}]},
        {"$rewindTo": "3"},
        {"id": "4", "type": "user", "content": [{"text": "System: Potential loop detected. Details: …"}]},
    ]
    for record in records:
        forge.write(".gemini/tmp/app/chats/session-s.jsonl", [record], "ab")
        forge.call("import")
    assert forge.turns("s", "contextChars", "steps", "outputTokens") == [(2, 1, 8), (15, 0, 0)]
    assert forge.call("extract", session="s", start=1)["text"].endswith("---\n[assistant] final")


def test_an_excluded_folder_is_recognised_by_its_hash(forge):
    forge.configure("exclude = ['/work/app']")
    folder = hashlib.sha256(b"/work/app").hexdigest()
    forge.write(f".gemini/tmp/{folder}/chats/session-s.jsonl", [HEADER, {"id": "1", "type": "user", "content": "x"}])
    assert forge.call("import")["sessions"] == 0


def test_so_is_a_folder_below_it(forge):
    forge.configure("exclude = ['~/clients']")
    for name in ("clients/acme/api", "open"):
        (forge.home / name).mkdir(parents=True)
        chats = f".gemini/tmp/{hashlib.sha256(bytes(forge.home / name)).hexdigest()}/chats"
        forge.write(f"{chats}/session-s.jsonl", [HEADER | {"sessionId": name[-4:]}, {"id": "1", "type": "user"}])
    forge.call("import")
    assert forge.sessions().keys() == {"open"}


def test_a_hooks_feedback_opens_no_turn_but_the_same_prompt_typed_again_does(forge):
    prefixed = [{"text": "<hook_context>from a hook</hook_context>\n\ngo"}]
    contents = [prefixed, [{"text": "The hook says: run the tests."}], prefixed]
    messages = [
        {"id": str(number), "type": "user", "content": content, "displayContent": prefixed}
        for number, content in enumerate(contents)
    ]
    forge.write(".gemini/tmp/app/chats/session-s.jsonl", [HEADER, *messages])
    forge.call("import")
    assert forge.turns("s", "contextChars") == [(2,), (2,)]
