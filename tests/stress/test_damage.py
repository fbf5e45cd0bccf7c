"""A damaged database is reported and kept, and a backup or an export brings everything back."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import psutil
import pytest

from tests.stored.make import answers, fill
from tests.support.forge import eventually, prompt

PAGE = 4096


def damaged(content, chance, kind):
    start = chance.randrange(len(content) // PAGE) * PAGE
    if kind == "emptied":
        return b""
    if kind == "cut":
        return content[: start + 100]
    return content[:start] + (bytes(PAGE) if kind == "zeroed" else chance.randbytes(PAGE)) + content[start + PAGE :]


def test_damage_is_reported_or_harmless_and_never_a_fresh_start(forge, chance, sized, bout):
    fill(forge)
    events, origin = forge.events(), forge.call("status")["origin"]
    forge.stop()
    whole = (forge.folder / "forge.db").read_bytes()
    for kind in ["emptied", "cut", "zeroed", "overwritten"] + ["zeroed", "overwritten"] * sized(0, 3):
        for file in forge.folder.glob("forge.db-*"):
            file.unlink()
        path = forge.write("forge/forge.db", damaged(whole, chance, kind))
        inode = path.stat().st_ino
        for command, key, right in (("events", "events", events), ("status", "origin", origin), ("sessions", "", None)):
            done = forge.run(command, "--json")
            answer = json.loads(done.stdout)
            assert answer["error"]["code"] == "database_damaged" if done.returncode else answer.get(key) == right, done
        checks = json.loads(forge.run("doctor", "--json").stdout)
        assert "damaged" in str(checks) or (checks["ok"] and forge.events() == events)
        forge.stop()
        assert path.stat().st_ino == inode


@pytest.mark.parametrize("way", ["backup", "export"])
def test_every_decision_is_restored(forge, new_forge, way):
    fill(forge)
    restored = new_forge()
    if way == "backup":
        restored.folder.mkdir()
        forge.json("backup", restored.folder / "forge.db")
    else:
        restored.json("import", restored.write("export.jsonl", forge.run("export").stdout.encode()))
    assert answers(restored, forge.home) == answers(forge, forge.home)
    assert restored.json("dismiss") == forge.json("dismiss")


@pytest.mark.parametrize("harm", [lambda text: text[:-20], lambda text: text.replace('"two"', '"two')])
def test_a_damaged_export_is_no_silent_restore(forge, new_forge, harm):
    forge.append("s", prompt("one"), prompt("two"), prompt("three"))
    restored, text = new_forge(), forge.run("export").stdout
    assert "is damaged" in restored.error("import", restored.write("bad.jsonl", harm(text).encode()))["message"]
    assert len(restored.turns("s")) == 2
    restored.json("import", restored.write("whole.jsonl", text.encode()))
    assert len(restored.turns("s")) == 3


def found(forge, word):
    return [hit["snippet"] for hit in forge.call("search", query=word, all=True)["hits"]]


def put_in_place(forge, copy):
    forge.stop()
    for file in forge.folder.glob("forge.db*"):
        file.unlink()
    shutil.copy(copy, forge.folder / "forge.db")


def test_search_follows_each_backup_that_is_restored_beside_the_old_index(forge):
    forge.append("s", prompt("alpha"))
    early = forge.json("backup", "early.db")["path"]
    forge.append("s", prompt("beta"), prompt("gamma"))
    late = forge.json("backup", "late.db")["path"]
    assert found(forge, "beta") == ["beta"]
    for word in ("delta", "epsilon"):
        put_in_place(forge, early)
        forge.append("s", prompt(word))
        assert (found(forge, "beta"), found(forge, word)) == ([], [word])
    put_in_place(forge, late)
    assert (found(forge, "beta"), found(forge, "epsilon")) == (["beta"], [])


def test_a_damaged_database_gives_no_backup(forge):
    forge.append("s", prompt(os.urandom(40_000).hex()))
    forge.stop()
    content = (forge.folder / "forge.db").read_bytes()
    inside = content.index(b"\x28\xb5\x2f\xfd") + 50
    forge.write("forge/forge.db", content[:inside] + bytes(8) + content[inside + 8 :])
    assert forge.error("backup", "copy.db")["code"] == "database_damaged"
    assert not (forge.home / "copy.db").exists()


@pytest.mark.parametrize("table", ["sqlite_master", "index_edition", "index_checkpoints", "terms_data", "documents"])
@pytest.mark.parametrize("mending", [["rebuild"], ["forget", "--session", "gone", "--yes"]])
def test_a_damaged_index_never_stands_for_a_damaged_log(forge, table, mending):
    forge.append("s", prompt("alpha"))
    forge.append("gone", prompt("hush"))
    assert found(forge, "hush")
    forge.stop()
    with closing(sqlite3.connect(forge.folder / "index.db")) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (table,)).fetchone() or (1,)
    content = (forge.folder / "index.db").read_bytes()
    forge.write("forge/index.db", content[: (page - 1) * PAGE] + bytes(PAGE) + content[page * PAGE :])

    assert forge.json("backup", "copy.db")["position"] == 2
    checks = {check["name"]: check for check in json.loads(forge.run("doctor", "--json").stdout)["checks"]}
    assert checks["database"]["level"] == "ok"
    assert ("indexes" in checks) == (table in ("terms_data", "documents"))  # The daemon met the others as it started.
    forge.json(*mending)
    assert found(forge, "alpha") == ["alpha"]
    assert forge.json("doctor")["ok"]
    assert (b"hush" in forge.stored_bytes()) == (mending == ["rebuild"])


@pytest.mark.parametrize(("name", "kept"), [("forge.db", []), ("forge.db-wal", ["alpha"]), ("index.db", ["alpha"])])
def test_the_daemon_does_not_go_on_in_a_removed_file(forge, name, kept):
    forge.append("s", prompt("alpha"))
    (forge.folder / name).unlink()
    eventually(lambda: not (forge.folder / "forge.sock").exists())
    forge.append("s", prompt("beta"))
    forge.kill()
    forge.start()
    assert forge.turns("s", "prompt") == [(text,) for text in (*kept, "beta")]
    assert found(forge, "alpha") == kept


def test_the_daemon_acknowledges_no_more_appends_to_an_emptied_database(forge):
    forge.append("s", prompt("alpha"))
    forge.json("daemon", "stop")  # The event moves from the WAL into the file.
    forge.start()
    os.truncate(forge.folder / "forge.db", 0)
    eventually(lambda: not (forge.folder / "forge.sock").exists())
    refusal = forge.error("emit", "--session", "s", stdin=json.dumps(prompt("beta")).encode())
    assert refusal["code"] == "database_damaged"


def test_a_daemon_whose_folder_was_removed_leaves_the_next_one_alone(forge):
    first = psutil.Process(forge.start())
    first.suspend()
    try:
        shutil.rmtree(forge.folder)
        second = forge.start()
    finally:
        first.resume()
    eventually(lambda: not first.is_running() or first.status() == psutil.STATUS_ZOMBIE)
    assert forge.json("status")["pid"] == second


def test_events_that_went_with_a_damaged_wal_are_reported(forge):
    forge.append("s", prompt("alpha"))
    forge.call("status")
    wal = forge.folder / "forge.db-wal"
    size = wal.stat().st_size
    forge.append("s", prompt("beta"))
    assert found(forge, "beta")
    forge.kill()
    os.truncate(wal, size + 100)
    forge.start()
    assert "reached position 2, but this daemon found it at 1" in forge.call("status")["problems"][0]
    forge.append("s", prompt("gamma"))
    assert (found(forge, "beta"), found(forge, "gamma")) == ([], ["gamma"])


def test_a_damaged_cursor_is_reported_and_the_daemon_goes_on(forge):
    forge.lay_out("claude-interactive")
    forge.call("import")
    events = forge.events()
    forge.stop()
    with closing(sqlite3.connect(forge.folder / "forge.db")) as db, db:
        db.execute("UPDATE sources SET cursor = x'810102'")
    assert forge.events() == events
    assert forge.error("import")["code"] == "database_damaged"
