import json
import re
import time

import pytest

from forge.events.log import carried
from forge.projections.workflows import receipts
from tests.daemon.test_pause import Live
from tests.support.forge import event, prompt
from tests.support.transcripts import Claude
from tests.support.workflows import Project, stage


def copy(forge, restored, way, *options):
    if way == "backup":
        restored.folder.mkdir(exist_ok=True)
        return forge.json("backup", restored.folder / "forge.db")
    return restored.json("import", restored.write("export.jsonl", forge.run("export").stdout.encode()), *options)


@pytest.mark.parametrize("way", ["backup", "export"])
def test_what_was_kept_out_stays_out_and_sessions_go_on(forge, new_forge, way):
    forge.append("early", event("session/start", cwd="/private"), prompt("stored before"))
    forge.configure('exclude = ["/private"]')
    forge.append("turned-away", event("session/start", cwd="/private"))
    forge.append("socket", prompt("one", id="1"))
    forge.append("gone", prompt("hush"))
    (original := Claude("original").turn("hush")).write(forge)
    forge.call("import")
    for name in ("gone", "original"):
        forge.call("forget", session=name, yes=True)
    unread = Live("unread")
    for text, command in (("before", "pause"), ("hush", "resume"), ("between", "pause"), ("hush", "status")):
        unread.turn(text)
        time.sleep(0.005)  # Pauses are kept to the millisecond.
        forge.call(command)
        time.sleep(0.005)

    restored = new_forge()
    for log in (unread, original.fork("fork").turn("own"), Claude("private", "/private").turn("hush")):
        log.write(restored)
    copy(forge, restored, way)
    assert restored.call("status")["paused"]
    restored.call("resume")
    assert restored.append("socket", prompt("one", id="1"), prompt("two"))["appended"] == 1
    assert restored.append("turned-away", prompt("hush"))["excluded"]
    assert (
        restored.error("emit", "--session", "gone", stdin=json.dumps(prompt()).encode())["code"] == "session_forgotten"
    )
    assert restored.turns("unread", "prompt") == [("before",), ("between",)]
    assert b"hush" not in restored.stored_bytes()

    copy(restored, again := new_forge(), way)
    again.append("socket", prompt("three"))
    assert sorted(each["id"] for each in again.call("sessions", all=True)["sessions"]) == [
        "early",
        "fork",
        "socket",
        "unread",
    ]
    assert len(again.turns("socket")) == 3
    again.json("exclude", "--undo", "/private")


def test_another_machines_export_brings_only_events_unless_it_is_restored(forge, new_forge):
    forge.append("s", prompt())
    (private := forge.home / "private").mkdir()
    forge.json("exclude", private), forge.call("pause")
    (line,) = map(json.loads, forge.run("export").stdout.splitlines())
    assert line.pop("carried") and [line] == forge.events()
    (other := new_forge()).append("own", prompt())
    copy(forge, other, "export")
    assert [other.json("status")[key] for key in ("paused", "excluded")] == [False, []]
    copy(forge, other, "export", "--restore")
    assert [other.json("status")[key] for key in ("paused", "excluded")] == [True, [str(private)]]


def test_even_an_empty_export_carries_the_exclusions_but_not_their_names(forge, new_forge):
    forge.json("exclude", "/clients/acme")
    assert not re.search("clients|acme", repr(carried.unpack(json.loads(forge.run("export").stdout)["carried"])))
    assert copy(forge, restored := new_forge(), "export")["position"] == 0
    assert restored.append("s", event("session/start", cwd="/clients/acme/app"))["excluded"]
    assert restored.append("t", event("session/start", cwd="/clients/other"))["appended"]
    assert restored.json("exclude", "--undo", "/clients/acme")["excluded"] == []


@pytest.mark.parametrize("way", ["backup", "export"])
def test_trust_and_approvals_come_back_only_by_a_persons_restore(forge, new_forge, way):
    flow, restored = Project(forge.home / "work"), new_forge()
    flow.folder.mkdir(exist_ok=True)
    forge.start()
    flow.start(stage("gate", need_human_check=True), stage("b"))
    flow("check"), flow("approve"), flow("trust")

    def granted():
        waiting = restored.call("workflow/waiting", all=True)["waiting"]
        return not waiting, bool(receipts.read(str(restored.folder), str(flow.folder / "flow.yaml")))

    result = copy(forge, restored, way)
    if way == "export":
        assert result["trustLeftOut"]
        restored.call("import", paths=[str(restored.home / "export.jsonl")], restore=True)
        refusal = restored.error("import", "export.jsonl", "--restore", env={"CODEX_THREAD_ID": "s"})
        assert (refusal["code"], granted()) == ("needs_a_person", (False, False))
        restored.json("import", "export.jsonl", "--restore")
    assert granted() == (True, True)
    assert restored.json("workflow", "complete", cwd=flow.folder)["complete"]
