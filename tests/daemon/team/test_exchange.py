import json
import random
import shutil
import subprocess
import sys

from forge.events.model import DECISIONS
from tests.support.forge import event, eventually, prompt, ran
from tests.support.team import KEY, REMOTE, settle, start_all
from tests.support.transcripts import Claude

SCRIPT = "kubectl -n prod get pods -o json | jq -r '.items[].metadata.name'"


def test_three_machines_converge_and_a_fourth_catches_up_from_empty(server, machine):
    spellings = (
        "git@Example.ORG:Team/App.git",
        "https://me:hunter2@example.org/team/app",
        "ssh://git@example.org:22/team/app.git/",
    )
    team = [machine(remote=remote) for remote in spellings]
    start_all(team)
    for number, each in enumerate(team):
        each.join(server).work("s1", f"zebra{number} crossing")
        each.append("s1", *ran("pr", SCRIPT), *ran("pr2", SCRIPT))
    names = team[0].ask("turns/names", session="s1", turns=[1])["names"]
    team[0].change("review_notes", why="asked often", turns=names)
    settle(*team)
    team.append(machine(server))
    settle(*team)

    def mined(each):
        lessons = [(row["id"], row["sessions"], row["count"], row["fixes"]) for row in each.ask("lessons")["lessons"]]
        candidates = [(row["id"], row["sessions"], row["calls"]) for row in each.ask("candidates")["candidates"]]
        return lessons, candidates, sorted(hit["snippet"] for hit in each.ask("search", query="crossing")["hits"])

    lessons, candidates, hits = mined(team[0])
    assert ([row[1:3] for row in lessons], [row[1:] for row in candidates], len(hits)) == ([(3, 3)], [(3, 6)], 3)
    assert [(entry["tool"], entry["evidence"]) for entry in team[0].ledger()] == [("review_notes", 1)]
    for each in team[1:]:
        assert (mined(each), each.ledger(), each.history()) == (mined(team[0]), team[0].ledger(), team[0].history())
    assert not [each for each in server.messages(KEY) if team[3].origin in each.subject]  # Nothing was echoed.
    assert b"hunter2" not in server.stored_bytes() + team[1].stored_bytes()

    newcomer = team[3]
    (hit,) = newcomer.ask("search", query="zebra1")["hits"]
    assert newcomer.turns(hit["session"], "prompt") == [("zebra1 crossing",)]
    assert not newcomer.call("lessons", cwd=str(newcomer.checkout("other", "git@example.org:team/other")))["lessons"]
    assert newcomer.call("status")["problems"] == []


def test_ledger_changes_made_at_once_converge_and_a_later_one_wins_whatever_the_time(server, machines):
    team, chance = machines(3, server), random.Random(8)
    for _ in range(2):
        server.kill()
        for number in range(30):
            status, tool = chance.choice(("candidate", "forged", "abandoned")), chance.choice("abc")
            chance.choice(team).change(tool, status=status, note=f"note {number}", time=chance.randrange(10**12))
        server.start()
        settle(*team)
        assert team[0].ledger() == team[1].ledger() == team[2].ledger()
    assert sum(len(entry["notes"]) for entry in team[0].ledger()) == 60
    for each in team:
        each.change("a", plugin=each.origin, time=1)
        settle(each, *team)
        assert {other.ledger()[0]["plugin"] for other in team} == {each.origin}
    assert team[1].json("tools", "b", "--note", "mine", cwd=team[1].project)["tools"][0]["notes"][-1] == "mine"
    assert len(team[1].json("tools", "--all")["tools"]) == 3
    settle(*team)
    histories = [each.call("tools/history", project=str(each.project), tool="b")["changes"] for each in team]
    assert histories[0] == histories[1] == histories[2]
    assert [change["note"] for change in histories[0]] == team[0].ledger()[1]["notes"]
    assert histories[0][-1]["status"] == team[0].ledger()[1]["status"]


def test_transcripts_with_forks_subagents_and_new_readings_look_the_same_there(server, machines):
    ours, theirs = machines(2, server)
    original = Claude("z", cwd=str(ours.project)).turn("one").compact().turn("two")
    original.add("progress", data={"agentId": "sub", "message": Claude("x").user("look").records[0]})
    original.fork("a").turn("forked").write(ours)
    original.turn("three").write(ours)
    for again in (False, True):
        ours.call("import", again=again)
        settle(ours, theirs)
        listed = [
            str({name: (each["parent"], each["turns"]) for name, each in side.sessions().items()})
            for side in (ours, theirs)
        ]
        assert listed[0] == listed[1].replace(f"@{ours.origin}", "") and theirs.names() == {"a", "sub", "z"}
        assert [theirs.turns(f"{name}@", "prompt", "eventCount") for name in "az"] == [
            ours.turns(name, "prompt", "eventCount") for name in "az"
        ]


def test_a_transcript_that_two_machines_read_is_one_session_to_a_lesson(server, machines):
    both = ours, theirs = machines(2, server)
    for each in both:
        Claude("s", each.project).user("go").fix().write(each)
        each.call("import")
    settle(*both)
    assert len(ours.sessions()) == 2 and [each.ask("lessons")["lessons"] for each in both] == [[], []]
    Claude("t", theirs.project).user("again").fix().write(theirs)
    theirs.call("import")
    settle(*both)
    assert [lesson["sessions"] for lesson in ours.ask("lessons")["lessons"]] == [2]


def test_large_events_and_redelivery_past_the_duplicate_window_count_once(new_server, machines):
    server = new_server("max_payload: 4096").start()
    ours, theirs = machines(2, server)
    ours.work("big")
    noise = random.Random(1).randbytes(1_500_000).hex()
    ours.append("big", event("custom/blob", texts=[noise[at : at + 10_000] for at in range(0, len(noise), 10_000)]))
    ours.change("tool", note="once")
    settle(ours, theirs)
    assert theirs.history() == ours.history()

    async def repeat(js):
        """The messages carry no id for the server, so to it this is what any late repeat is."""
        for each in sent:
            await js.publish(each.subject, each.data, headers=each.headers)

    sent = server.messages(KEY)
    assert len(sent) > 300
    server.ask(repeat)
    settle(ours, theirs)
    assert len(server.messages(KEY)) == 2 * len(sent)
    assert theirs.history() == ours.history()
    assert theirs.ledger()[0]["notes"] == ours.ledger()[0]["notes"] == ["once"]
    assert ours.call("status")["problems"] == theirs.call("status")["problems"] == []


def test_offline_the_log_waits_and_flush_fails(server, machines):
    ours, theirs = machines(2, server)
    server.kill()
    ours.work("s")
    ours.stop()
    failed = ours.run("team", "flush", "--timeout", 1)
    assert failed.returncode == 1 and "unsent events: 6" in failed.stdout
    eventually(lambda: "cannot connect to nats://127.0.0.1" in ours.run("status").stdout)
    assert "offline" in ours.run("team", "status").stdout
    server.start()
    assert ours.json("team", "flush")["projects"][0]["unsent"] == 0
    eventually(lambda: theirs.call("team/flush")["caughtUp"])
    assert theirs.history() == ours.history()
    eventually(lambda: ours.call("status")["problems"] == [])


def test_a_full_stream_and_one_that_drops_messages_are_reported(server, machine):
    made = {"name": f"forge-{KEY}", "subjects": [f"forge.{KEY}.>"], "discard": "new", "max_age": 3600}
    server.ask(lambda js: js.add_stream(**made, max_msgs=1))
    ours = machine(server)
    ours.work("fits")
    settle(ours)
    ours.work("waits")
    eventually(lambda: "maximum messages exceeded" in str(ours.call("status")["problems"]))
    assert "drops old messages" in str(ours.call("status")["problems"])
    assert not ours.call("team/flush", timeout=0.3)["ok"]
    ours.call("forget", session="fits", yes=True)
    eventually(lambda: not ours.call("team/flush", timeout=0.3)["projects"][0]["unforgotten"])
    server.ask(lambda js: js.update_stream(**made, max_msgs=-1))
    settle(ours)
    assert b'"waits"' in server.text(KEY) and len(server.messages(KEY)) == 2


def test_a_stream_that_was_made_anew_or_rewound_is_filled_again(server, machine, machines, tmp_path):
    ours, theirs = machines(2, server)
    ours.work("one")
    theirs.work("two")
    theirs.work("gone")
    settle(ours, theirs)
    ours.stop()
    theirs.call("forget", session="gone", yes=True)
    settle(theirs)
    server.ask(lambda js: js.delete_stream(f"forge-{KEY}"))
    settle(theirs, ours)
    assert ours.names() == {"one", "two"}
    assert "the stream is a new one" in str(ours.call("status")["problems"])

    server.kill()
    shutil.copytree(server.store, tmp_path / "snapshot")
    server.start()
    ours.work("lost")
    settle(ours, theirs)
    ours.stop()
    server.kill()
    shutil.rmtree(server.store)
    shutil.move(tmp_path / "snapshot", server.store)
    server.start()
    for number in range(4):  # The stream grows past where it was, so its length does not show the loss.
        theirs.work(f"later{number}")
        settle(theirs)
    late = machine(server)
    settle(ours, theirs, late)
    assert late.names() == ours.names() == theirs.names() >= {"one", "lost", "later0"}


def test_a_restored_database_is_reported_and_gets_back_what_it_lacks(server, machines, tmp_path):
    ours, theirs = machines(2, server)
    ours.work("before")
    settle(ours)
    ours.work("regretted", "hush")
    ours.json("backup", tmp_path / "backup.db")
    ours.work("after")
    ours.change("tool", note="after")
    ours.call("forget", session="regretted", yes=True)
    settle(ours)
    ours.stop()
    for file in ours.folder.glob("*.db*"):
        file.unlink()
    shutil.copy(tmp_path / "backup.db", ours.folder / "forge.db")
    ours.work("reusing-positions")
    settle(ours, theirs)
    assert theirs.names() == {"before", "after", "reusing-positions"}
    assert ours.sessions()[f"after@{ours.origin}-copy"]["teammate"] and ours.ledger() == theirs.ledger()
    assert "restored from a backup" in str(ours.call("status")["problems"])
    assert b"hush" not in server.text(KEY)


def test_rebuild_and_export_keep_what_is_foreign_foreign(server, machine, machines):
    ours, theirs, restored = *machines(2, server), machine()
    ours.work("s", "mine")
    theirs.work("s", "theirs")
    theirs.work("only-theirs")
    theirs.work("gone")
    theirs.change("tool", note="theirs")
    settle(ours, theirs)
    theirs.call("forget", session="gone", yes=True)
    settle(theirs, ours)
    before = ours.views(), ours.ledger()
    ours.call("rebuild")
    assert (ours.views(), ours.ledger()) == before

    exported = ours.write("log.jsonl", ours.run("export").stdout.encode())
    assert {json.loads(line).get("team") for line in exported.read_text().splitlines()} == {None, REMOTE}
    for each in (ours, restored):
        each.json("import", exported)
        assert (each.views(), each.ledger()) == before
        assert each.call("signals")["session"] == "s"
    count = len(server.messages(KEY))
    settle(restored.join(server))
    assert (restored.views(), restored.ledger(), len(server.messages(KEY))) == (*before, count)

    assert restored.team()["incidents"] == []
    ours.append("s", prompt("later"))
    settle(ours, restored)
    assert "import a newer export" in restored.team()["incidents"][0]["detail"]
    ours.call("forget", session="s", yes=True)
    settle(ours, restored)
    assert f"s@{ours.origin} came here in an export, and its origin has forgotten" in restored.run("status").stdout
    assert restored.turns("s", "prompt") == [("mine",)]


def test_without_a_team_its_client_is_not_loaded(machine):
    code = "import sys, forge.daemon.app, forge.cli.commands.team; assert 'nats' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
    alone = machine()
    alone.append("s", prompt())
    alone.append(DECISIONS, event("turn/distilled", turns=[]))
    assert alone.json("team")["joined"] is False
    assert alone.error("team", "flush")["code"] == alone.error("team", "share", "--yes")["code"] == "not_joined"

    alone.write("site/sitecustomize.py", b"import sys; sys.modules['nats'] = None")
    error = alone.error("team", "join", "nats://127.0.0.1:1", env={"PYTHONPATH": str(alone.home / "site")})
    assert error["code"] == "missing_extra" and "pip install '.[team]'" in error["nextAction"]
