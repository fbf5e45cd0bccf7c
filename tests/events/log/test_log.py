import sqlite3
from contextlib import closing

import pytest

from forge.config.errors import ForgeError
from forge.events.log.database import open_for_writing
from tests.support.forge import prompt


@pytest.mark.parametrize("statement", ["DELETE FROM blocks", "UPDATE blocks SET body = x''"])
def test_the_database_itself_refuses_to_change_the_log(forge, statement):
    forge.append("s", prompt())
    with closing(sqlite3.connect(forge.folder / "forge.db")) as db, pytest.raises(sqlite3.Error, match="append-only"):
        db.execute(statement)


def test_content_is_stored_compressed(forge):
    for _ in range(40):
        forge.append("s", prompt("the same words again " * 4000))
    forge.stop()
    assert (forge.folder / "forge.db").stat().st_size < 300_000


def test_a_database_from_a_newer_version_is_refused_untouched(forge):
    forge.append("s", prompt())
    forge.stop()
    with closing(sqlite3.connect(forge.folder / "forge.db")) as db:
        db.execute("PRAGMA user_version = 99")
    before = (forge.folder / "forge.db").read_bytes()
    for command in ("signals", "import", "status", "rebuild"):
        assert forge.error(command)["code"] == "database_too_new"
    assert (forge.folder / "forge.db").read_bytes() == before


def test_a_damaged_database_is_reported_and_not_replaced(forge):
    forge.write("forge/forge.db", b"not a database" * 1000)
    assert forge.error("signals")["code"] == "database_damaged"
    assert forge.run("doctor").returncode == 1
    assert (forge.folder / "forge.db").read_bytes() == b"not a database" * 1000


def test_every_event_has_an_origin_and_a_sequence_number_that_survive_an_export(new_forge):
    laptop, server = new_forge(), new_forge()
    laptop.append("s1", prompt("on the laptop", id="e1"), prompt("again"))
    server.append("s1", prompt("on the server", id="e1"))
    exported = server.write("laptop.jsonl", laptop.run("export").stdout.encode())
    server.json("import", exported)

    origin = laptop.call("status")["origin"]
    assert [(each["origin"] == origin, each["seq"]) for each in server.events()] == [(False, 1), (True, 1), (True, 2)]
    assert server.turns("s1", "prompt") == [("on the server",)]
    assert server.turns(f"s1@{origin}", "prompt") == [("on the laptop",), ("again",)]


def test_an_old_sqlite_is_named_before_anything_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 36, 0))
    with pytest.raises(ForgeError, match=r"needs SQLite 3\.37"):
        open_for_writing(str(tmp_path / "forge.db"))
    assert not (tmp_path / "forge.db").exists()
