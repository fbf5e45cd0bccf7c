import re
import shlex
import shutil
import time
from contextlib import closing
from itertools import count

import pytest

from forge.daemon import forgetting
from forge.daemon.store.store import erase_sessions
from forge.events.client import ForgeError
from forge.events.log.database import transaction
from tests.support import tiny_sessions
from tests.support.forge import event, eventually, prompt, ran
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


def test_a_copied_slash_command_that_ends_a_fork_goes_too(forge):
    original = Claude("z").turn("one").user("<command-name>/review</command-name><command-args>hush</command-args>")
    (fork := original.fork("a", forkedFrom={"sessionId": "z"})).write(forge)
    original.reply("done").write(forge)
    forge.call("import")
    forge.call("forget", session="z", yes=True)
    assert b"hush" not in forge.stored_bytes()
    fork.reply("go on").turn("kept").write(forge)
    forge.call("import")
    assert b"hush" not in forge.stored_bytes() and forge.turns("a", "prompt")[-1] == ("kept",)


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
    for name, cwd, at in (("old", "/a", 1000), ("long", "/a", 1000), ("b", "/b", None), ("bb", "/bb", None)):
        forge.append(name, event("session/start", cwd=cwd, time=at), prompt(time=at))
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


def test_a_subagent_that_a_fork_relays_stays_with_the_original(forge):
    original = Claude("z").turn("one")
    original.add("progress", data={"agentId": "sub", "message": Claude("x").user("look").records[0]}).write(forge)
    original.fork("a").turn("own").write(forge)
    forge.call("import")
    assert forge.sessions()["sub"]["parent"] == "z"
    assert forge.call("forget", session="a", yes=True)["sessions"] == ["a"]
    assert forge.call("forget", session="z", yes=True)["sessions"] == ["sub", "z"]


def test_forgetting_a_fork_during_a_rebuild_leaves_its_original_whole(forge):
    original = Claude("z").turn("one")
    original.write(forge)
    for number in range(25):
        original.fork(f"fork{number}").turn(f"own {number}").write(forge)
        forge.call("import")
        with forge.connect() as one, forge.connect() as two:
            one.send("forget", session=f"fork{number}", yes=True)
            time.sleep(number / 10_000)
            two.send("rebuild")
            assert "result" in one.receive() and "result" in two.receive()
        assert forge.turns("z", "prompt") == [("one",)]


def test_a_folder_inside_a_repository_is_forgotten_without_the_rest(forge, tmp_path):
    for folder in ("repo/.git", "repo/private/deep"):
        (tmp_path / folder).mkdir(parents=True)
    for name in ("repo", "repo/private/deep"):
        forge.append(name, event("session/start", cwd=str(tmp_path / name)), prompt())
    assert forge.json("forget", "--project", "repo/private", "--yes")["sessions"] == ["repo/private/deep"]


def test_a_forks_copies_stay_forgotten_in_a_restored_log(new_forge):
    first, second = new_forge(), new_forge()
    original = Claude("z").turn("hush")
    fork = original.fork("a").turn("kept")
    original.write(first)
    fork.write(first)
    first.call("import")
    first.call("forget", session="z", yes=True)
    second.json("import", second.write("log.jsonl", first.run("export").stdout.encode()))
    fork.write(second)
    second.call("import", again=True)
    assert b"hush" not in second.stored_bytes()


def test_another_machines_session_of_the_same_name_is_left_alone(new_forge):
    theirs, ours = new_forge(), new_forge()
    theirs.append("s", prompt("theirs"))
    theirs.append("sub", event("session/start", parent="s"))
    ours.append("s", prompt("ours"))
    ours.json("import", ours.write("log.jsonl", theirs.run("export").stdout.encode()))
    assert [each["data"]["text"] for each in ours.events(session="s")] == ["ours"]
    assert ours.call("forget", session="s", yes=True)["sessions"] == ["s"]


@pytest.mark.parametrize("shape", tiny_sessions.SHAPES)
@pytest.mark.parametrize("choice", [{"project": "/gone"}, {"before": 10**9}], ids=["project", "date"])
def test_the_work_grows_linearly(tmp_path, shape, choice):
    def steps_for(sessions):
        (home := tmp_path / str(sessions)).mkdir()
        with closing(tiny_sessions.record(home, shape, sessions)) as db, transaction(db):
            db.execute("INSERT INTO team_sent SELECT 'remote', key, 1, 'open' FROM sessions")
            steps = count()
            db.set_progress_handler(lambda: next(steps) < 0, 10)
            keys, _, _ = forgetting.covered(forgetting.ForgetParams(**choice), db)
            erase_sessions(keys, tiny_sessions.recorder_on(db, home))
            assert len(keys) == sessions
            return next(steps)

    assert steps_for(400) < 4.2 * steps_for(100)


def test_a_line_of_forks_goes_at_once_and_leaves_what_the_others_did_themselves(forge):
    first = Claude("z", cwd="/stays").turn("kept at first")
    second = first.fork("y", cwd="/gone")
    second.cwd = "/gone"
    third = second.turn("hush two").fork("x").turn("hush three")
    last = third.fork("w", cwd="/stays").turn("kept at last")
    for each in (first, second, third, last):
        each.write(forge)
    forge.call("import")
    assert forge.call("forget", project="/gone", yes=True)["sessions"] == ["x", "y"]
    forge.call("import", again=True)
    assert b"hush" not in forge.stored_bytes()
    assert [forge.turns(name, "prompt") for name in "zw"] == [[("kept at first",)], [("kept at last",)]]


def test_a_plan_and_a_run_that_cite_a_session_go_by_the_commands_that_forget_gives(new_forge):
    forge, restored = new_forge(), new_forge()
    flow = forge.write(
        "app/flow.yaml", b"stage: [{name: one}, {name: two, need_human_check: true, output_files: [hush.md]}]"
    )
    forge.write("app/hush.md", b"done")

    def do(*words):
        return forge.json(*words, "--session", "s", cwd=flow.parent)

    forge.append("s", event("session/start", cwd=str(flow.parent)), prompt())
    package = do("plan", "create", "Move", "--task", "Copy the hush ledger")["path"]
    other = forge.json("plan", "create", "Other", "--task", "Stay", cwd=flow.parent)["name"]
    do("workflow", "start", flow)
    do("workflow", "journal", "hush")
    do("workflow", "complete")
    for words in (
        ("complete", "--session", "s"),
        ("reject", "--message", "no"),
        ("complete", "--session", "s"),
        ("approve",),
    ):
        forge.run("workflow", *words, cwd=flow.parent)
    assert any(b"hush.md" in each.read_bytes() for each in forge.folder.rglob("*.receipts"))
    commands = re.findall("`forge-cli (.*)`", forge.run("forget", "--session", "s", "--yes").stdout)
    assert "stay, and are recorded again" in forge.error("forget", "--plan", "move", cwd=flow.parent)["message"]
    shutil.rmtree(package)
    eventually(lambda: forge.events(types=["plan/remove"]))
    for words, kind in zip(map(shlex.split, commands), ("plan", "run"), strict=True):
        assert forge.error(*words)["code"] == "confirmation_required"
        assert b"hush" in forge.stored_bytes()
        forge.json(*words, "--yes")
        assert forge.error(*words, "--yes")["code"] == f"{kind}_not_found"
    restored.json("import", "--restore", restored.write("log.jsonl", forge.run("export").stdout.encode()))
    for each in (forge, restored):
        assert b"hush" not in each.stored_bytes()
        assert each.call("plan/show", cwd=str(flow.parent))["name"] == other
    assert not list(forge.folder.rglob("*.receipts"))
    assert forge.json("workflow", "start", flow, cwd=flow.parent)["run"] not in commands[1]


def test_a_plan_that_repeats_a_prompt_or_lies_in_a_forgotten_folder_is_named(forge):
    (folder := forge.home / "app").mkdir()
    forge.append("s", event("session/start", cwd=str(folder)), prompt(asked := "Move the hush ledger to the new host"))
    paths = [forge.json("plan", "create", name, "--task", name, cwd=folder)["path"] for name in (asked, "Other")]
    assert [each["name"] for each in forge.call("forget", session="s")["stays"]] == paths[:1]
    assert [each["name"] for each in forge.call("forget", project=str(folder))["stays"]] == paths
