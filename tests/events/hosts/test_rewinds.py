import json

from tests.support.transcripts import Claude, Codex

DROP = "Now drop the legacy_orders table"
HEADER = {"sessionId": "s", "projectHash": "abc", "startTime": "2026-01-01T00:00:00Z"}


def chained(log, start=0, parent=None):
    for record in log.records[start:]:
        record["parentUuid"], parent = parent, record["uuid"]
    return log


def test_a_rewound_turn_stays_in_the_history_and_leaves_the_todos_the_brief_and_mining(forge):
    log = Claude("s").user("Add an index to the orders table")
    log.tool("TodoWrite", todos=[{"content": "Add the index", "status": "in_progress"}]).reply("done")
    kept = len(log.records)
    log.user(DROP).tool("TodoWrite", todos=[{"content": "Drop legacy_orders", "status": "in_progress"}])
    log.fix().tool("Edit", file_path="/work/app/legacy_orders.sql").user("and its backup")
    chained(log).write(forge)
    forge.call("import")
    assert "legacy_orders" in json.dumps(forge.call("brief", session="s"))
    assert forge.call("signals", session="s")["turns"][1]["candidate"]

    end = len(log.records)
    chained(log.add("system", subtype="informational").user("go on").reply("ok"), end, log.records[kept - 1]["uuid"])
    log.write(forge)
    for method in ("import", "rebuild"):
        forge.call(method)
        assert forge.turns("s", "rewound", "candidate") == [
            (False, False),
            (True, False),
            (True, False),
            (False, False),
        ]
        assert [todo["content"] for todo in forge.call("tasks", session="s")["todos"]] == ["Add the index"]
        assert "legacy_orders" not in json.dumps(forge.call("brief", session="s"))
        assert forge.call("search", query="legacy_orders", all=True)["hits"]


def test_a_rewind_to_the_first_prompt_changes_the_title_but_a_clear_is_no_rewind(forge):
    log = chained(Claude("s").turn("one"))
    for between, text in ((None, "two"), ("<command-name>/clear</command-name>", "three")):
        if between:
            log.user(between)
        end = len(log.records)
        chained(log.turn(text), end)
    log.write(forge)
    forge.call("import")
    assert forge.turns("s", "prompt", "rewound") == [("one", True), ("two", False), ("three", False)]
    assert forge.sessions()["s"]["title"] == "two"


def test_a_rewind_is_seen_hundreds_of_turns_back(forge):
    log = Claude("s")
    for number in range(400):
        log.turn(f"turn {number}", calls=0).add("system", subtype="turn_duration")
    chained(log)
    chained(log.user("instead"), -1, log.records[2]["uuid"]).write(forge)
    forge.call("import")
    assert [text for text, rewound in forge.turns("s", "prompt", "rewound") if not rewound] == ["turn 0", "instead"]


def test_codex_rolls_back_a_number_of_the_turns_that_still_stand(forge):
    log = Codex("s")
    for text, undone in (("a", 0), ("b", 0), ("c", 1), ("d", 2), ("e", 0)):
        log.prompt(text).say("ok").done().event("thread_rolled_back", num_turns=undone)
    log.write(forge)
    forge.call("import")
    assert [prompt for prompt, rewound in forge.turns("s", "prompt", "rewound") if not rewound] == ["a", "e"]


def test_codex_reverts_a_turn_by_going_on_in_a_further_file(forge):
    forge.lay_out("codex-interactive")
    forge.call("import")
    assert forge.turns("01a2cf2a", "rewound") == [(False,), (False,), (True,), (False,)]


def gemini_turn(name, text, copy=False):
    reply = {"content": [{"text": "ok"}]} if copy else {"content": "ok", "tokens": {"input": 9}}
    return [{"id": name, "type": "user", "content": [{"text": text}]}, {"id": f"{name}r", "type": "gemini"} | reply]


def test_gemini_rewinds_to_a_copy_of_a_prompt_and_a_prompt_typed_again_is_no_copy(forge):
    copies = [*gemini_turn("3", "a", copy=True), *gemini_turn("4", "b", copy=True)]
    records = [HEADER, *gemini_turn("1", "a"), *gemini_turn("2", "b"), *copies, {"$set": {"messages": copies}}]
    for record in [*records, {"$rewindTo": "4"}, *gemini_turn("5", "a")]:
        forge.write(".gemini/tmp/app/chats/session-s.jsonl", [record], "ab")
        forge.call("import")
    assert forge.turns("s", "prompt", "rewound") == [("a", False), ("b", True), ("a", False)]


def test_a_gemini_document_that_loses_its_last_turn_was_rewound(forge):
    for last in (gemini_turn("2", "b"), gemini_turn("3", "the next")):
        document = HEADER | {"messages": [*gemini_turn("1", "a"), *last]}
        forge.write(".gemini/tmp/app/chats/session-s.json", json.dumps(document).encode())
        forge.call("import")
    assert forge.turns("s", "prompt", "rewound") == [("a", False), ("b", True), ("the next", False)]
