import pytest

from forge.events.client import ForgeError
from tests.support.forge import event, prompt, ran
from tests.support.transcripts import Claude


def test_forget_removes_a_session_its_subagents_and_its_copies_for_good(forge):
    original = Claude("z").turn("hush one").tool("TodoWrite", todos=[{"content": "hush", "status": "pending"}])
    original.add("ai-title", aiTitle="hush title")
    original.add("progress", data={"agentId": "sub", "message": Claude("x").user("hush sub").records[0]})
    original.write(forge)
    original.fork("a").turn("kept").write(forge)
    forge.append("other", prompt("kept too"))
    position = forge.call("import")["position"]

    assert forge.error("forget", "--session", "z")["code"] == "confirmation_required"
    assert b"hush" in forge.stored_bytes()
    assert forge.json("forget", "--session", "z", "--yes")["sessions"] == ["sub", "z"]
    assert b"hush" not in forge.stored_bytes()
    assert forge.append("other", prompt())["position"] == position + 3

    original.fork("late").turn("kept as well").write(forge)
    original.turn("hush again").write(forge)
    forge.write(".claude/projects/p/z/subagents/agent-new.jsonl", Claude("z").user("hush", isSidechain=True).records)
    for again in (False, True):
        forge.call("import", again=again)
        forge.call("rebuild")
        assert b"hush" not in forge.stored_bytes()
        assert {name: each["turns"] for name, each in forge.sessions().items()} == {"a": 1, "late": 1, "other": 2}
    with pytest.raises(ForgeError, match="forgotten"):
        forge.append("z", prompt())


def test_forgetting_a_fork_leaves_its_original_whole(forge):
    original = Claude("z").turn("one")
    original.write(forge)
    original.fork("a").turn("hush").write(forge)
    forge.call("import")
    before = forge.views()["z"]
    forge.call("forget", session="a", yes=True)
    forge.call("import", again=True)
    assert forge.views() == {"z": before}
    assert b"hush" not in forge.stored_bytes()


def test_no_trace_stays_among_many_rows(forge):
    for number in range(400):
        forge.append("gone", prompt(f"hush {number}"), *ran("c", "hush"))
        forge.append("stays", prompt(f"kept {number}"))
    forge.call("forget", session="gone", yes=True)
    assert b"hush" not in forge.stored_bytes()
    assert len(forge.turns("stays")) == 400


def test_forget_by_project_and_by_date(forge):
    for name, cwd, time in (("old", "/a", 1000), ("long", "/a", 1000), ("b", "/b", None), ("bb", "/bb", None)):
        forge.append(name, event("session/start", cwd=cwd, time=time), prompt(time=time))
    forge.append("long", prompt())
    assert forge.json("forget", "--before", "2020-01-01", "--yes")["sessions"] == ["old"]
    assert forge.json("forget", "--project", "/b", "--yes")["sessions"] == ["b"]
    assert forge.sessions().keys() == {"long", "bb"}
    for words in ([], ["--session", ""], ["--before", "01/02/2026"], ["--session", "bb", "--project", "/a"]):
        assert forge.error("forget", *words, "--yes", status=2)["code"] == "usage"


def test_an_older_export_does_not_bring_a_session_back_and_a_newer_one_carries_its_tombstone(new_forge):
    first, second = new_forge(), new_forge()
    log = Claude("s").turn("hush")
    log.write(first)
    first.call("import")
    older = first.write("older.jsonl", first.run("export").stdout.encode())
    first.call("forget", session="s", yes=True)
    second.json("import", second.write("newer.jsonl", first.run("export").stdout.encode()))
    log.write(second)
    for each in (first, second):
        each.json("import", older)
        each.call("import")
        assert each.sessions() == {}
        assert b"hush" not in each.stored_bytes()
