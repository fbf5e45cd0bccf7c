from tests.support.forge import event, prompt, ran, step


def test_a_turn_has_its_counts(forge):
    events = [prompt("héllo 🙂", time=1000), step(100, 10), *ran("a"), *ran("b", code=1), step(250, 5)]
    forge.append("s", event("session/start"), *events, event("turn/end", time=9000), prompt("next", time=10_000))
    signals = forge.call("signals", session="s")
    assert signals["stats"] == {"totalTurns": 2, "totalTokens": 365, "turnsWithErrors": 1}
    newest, first = signals["turns"]
    assert (newest["turn"], newest["endAt"], newest["contextTokens"], newest["candidate"]) == (2, None, 0, False)
    assert first | {"id": None} == {
        "turn": 1,
        "id": None,
        "prompt": "héllo 🙂",
        "startAt": "1970-01-01T00:00:01.000Z",
        "endAt": "1970-01-01T00:00:09.000Z",
        "eventCount": 8,
        "steps": 2,
        "toolCalls": 2,
        "errors": 1,
        "contextChars": 7,
        "contextTokens": 250,
        "outputTokens": 15,
        "estTokens": 255,
        "wasted": False,
        "rewound": False,
        "candidate": False,
        "draftable": False,
        "reasons": [],
    }


def test_a_prompt_joins_a_turn_only_while_turn_start_holds_it_open(forge):
    forge.append(
        "s", event("turn/start"), prompt("a"), step(), prompt("b"), event("turn/end"), prompt("c"), prompt("d")
    )
    assert forge.turns("s", "prompt", "contextChars") == [("a", 2), ("c", 1), ("d", 1)]


def test_a_late_result_belongs_to_the_turn_of_its_call(forge):
    call, result = ran("slow", code=1)
    forge.append("s", prompt("one"), call, prompt("two"))
    forge.append("s", result)
    assert forge.turns("s", "toolCalls", "errors") == [(1, 1), (0, 0)]


def test_a_correction_takes_the_place_of_the_event_it_supersedes(forge):
    forge.append("s", prompt("one", id="p"), step(100, 1, id="a"), prompt("two"), step(200, 2))
    forge.append("s", step(100, 50, id="b", supersedes="a"), prompt("revised", supersedes="p"))
    forge.append("s", step(100, 70, supersedes="b"))
    assert forge.turns("s", "prompt", "steps", "outputTokens") == [("revised", 1, 70), ("two", 1, 2)]
    assert forge.turns("s")[0]["id"] == "p"


def test_thresholds_apply_when_asked_and_follow_the_settings_without_a_restart(forge):
    def marked(**options):
        return [turn["turn"] for turn in forge.json("marks", **options)["marks"][0]["candidates"]]

    forge.append("s", prompt("x" * 799), *ran("a"), *ran("b"), prompt("x" * 800), prompt(), *ran("c") * 3)
    forge.append("s", event("compaction/end"))
    assert marked() == [3, 2]
    forge.configure("candidate_tool_calls = 2")
    assert marked() == [3, 1, 2]
    assert marked(env={"FORGE_CANDIDATE_TOOL_CALLS": "9"}) == [2]


def test_tasks_are_known_as_of_any_turn(forge):
    def todos(status):
        return event("todo/write", todos=[{"content": "fix", "status": status}])

    forge.append(
        "s", prompt(), prompt(), todos("pending"), todos("in_progress"), prompt(), prompt(), todos("completed")
    )
    snapshots = [forge.call("tasks", session="s", atTurn=turn)["todos"] for turn in (1, 2, 3, 4)]
    assert [[todo["status"] for todo in each] for each in snapshots] == [[], *[["in_progress"]] * 2, ["completed"]]
    assert forge.json("tasks")["progress"]["completed"] == 1
    assert forge.error("tasks", "--at-turn", 5)["code"] == "turn_not_found"
