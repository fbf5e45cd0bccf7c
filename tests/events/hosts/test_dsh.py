from forge.events import zstd
from tests.support.transcripts import dsh_log, dsh_turn

FOLDER = ".dsh/sessions/--work-app--/main"


def text(words):
    return [{"type": "text", "text": words}]


def test_the_earliest_shapes_are_read(forge):
    usage = {"inputTokens": 5, "cacheReadTokens": 90, "cacheWriteTokens": 5, "outputTokens": 7}
    events = [
        *dsh_turn(1, "go"),
        ("assistant/message", {"turn": 1, "content": text("hello"), "usage": usage}),
        ("tool/call", {"callId": "c", "name": "bash", "arguments": "{not json"}),
        ("tool/result", {"callId": "c", "content": text("bad arguments"), "isError": True}),
        ("steering/message", {"content": text("stop"), "source": {"kind": "user"}}),
    ]
    forge.write(f"{FOLDER}/session.jsonl", zstd.decompress(dsh_log(events)))
    forge.call("import")
    assert forge.turns("main", "contextChars", "contextTokens", "toolCalls", "errors") == [(6, 100, 1, 1)]


def test_inner_calls_count_and_a_wrapper_only_without_them(forge):
    inner = {"rootCallId": "w", "name": "bash", "arguments": {"command": "x"}}
    events = [
        *dsh_turn(1, "go"),
        ("tool/call", {"callId": "w", "name": "run_code", "arguments": '{"code": "a(); b()"}'}),
        ("tool/code-dispatch", inner | {"subCallId": "w:1", "content": text("fine")}),
        ("tool/ptc-dispatch", inner | {"subCallId": "w:2", "content": text("[exit code: 2]")}),
        ("tool/result", {"callId": "w", "content": text("done")}),
        *dsh_turn(2, "again"),
        ("tool/call", {"callId": "v", "name": "run_code", "arguments": '{"code": "syntax error"}'}),
        ("tool/result", {"callId": "v", "content": text("SyntaxError"), "isError": True}),
    ]
    forge.write(f"{FOLDER}/session.jsonl.zstd", dsh_log(events))
    forge.call("import")
    assert forge.turns("main", "toolCalls", "errors") == [(2, 1), (1, 1)]


def test_a_migrated_log_replaces_the_one_beside_it(forge):
    forge.write(f"{FOLDER}/session.jsonl.zstd", dsh_log(dsh_turn(1, "one")))
    forge.call("import")
    migrated = [("system/message", {}), *dsh_turn(1, "one"), *dsh_turn(2, "two")]
    forge.write(f"{FOLDER}/session.v3.jsonl.zstd", dsh_log(migrated, version=3, first_seq=5))
    for again in (False, True):
        forge.call("import", again=again)
        assert forge.turns("main", "prompt") == [("one",), ("two",)]


def test_a_torn_frame_that_is_rewritten_leaves_nothing_behind(forge):
    forge.write(f"{FOLDER}/session.jsonl.zstd", dsh_log(dsh_turn(1, "one") + dsh_turn(2, "torn"))[:-5])
    forge.call("import")
    forge.write(f"{FOLDER}/session.jsonl.zstd", dsh_log(dsh_turn(1, "one") + dsh_turn(2, "rewritten")))
    forge.call("import")
    assert forge.turns("main", "prompt") == [("one",), ("rewritten",)]


def test_a_damaged_frame_and_a_future_format_are_reported_and_the_rest_is_read(forge):
    first = dsh_log(dsh_turn(1, "one"), version=9)
    both = dsh_log(dsh_turn(1, "one") + dsh_turn(2, "two"), version=9)
    forge.write(f"{FOLDER}/session.v9.jsonl.zstd", first + b"rubbish in between" + both[len(first) :])
    (source,) = [source for source in forge.call("import")["sources"] if source["files"]]
    assert (source["badLines"], source["unknownRecords"]) == (1, {"format version 9": 1})
    assert forge.turns("main", "prompt") == [("one",), ("two",)]


def test_an_event_of_an_unknown_type_is_kept_and_counted(forge):
    forge.write(f"{FOLDER}/session.jsonl.zstd", dsh_log([*dsh_turn(1, "one"), ("new/thing", {"a": 1})]))
    sources = {source["host"]: source for source in forge.call("import")["sources"]}
    assert sources["dsh"]["unknownRecords"] == {"new/thing": 1}
    assert forge.events()[-1]["data"] == {"data": {"a": 1}}
