import sqlite3
import sys

import pytest

from forge.daemon.sources.databases import Database, rows_as_json
from forge.events.log.cursors import Bookmark
from tests.support.database_host import SCHEMA, Ledger
from tests.support.forge import ROOT, eventually


@pytest.fixture
def db(forge):
    (forge.home / "ledger").mkdir()
    connection = sqlite3.connect(forge.home / "ledger/all.db", timeout=0, isolation_level=None)
    connection.executescript(SCHEMA)
    yield connection
    connection.close()


@pytest.fixture
def daemon(forge):
    command, forge.command = forge.command, [sys.executable, "-m", "tests.support.database_host"]
    process = forge.popen("daemon", "run", env={"PYTHONPATH": str(ROOT)}, stdout=None, stderr=None)
    forge.command = command
    eventually((forge.folder / "forge.sock").exists)
    yield
    forge.stop()
    process.wait()


def say(db, session, name, text, at, folder="/work/app"):
    db.execute("BEGIN IMMEDIATE")
    db.execute("INSERT OR REPLACE INTO session VALUES (?, ?, ?)", (session, folder, at))
    db.execute("INSERT OR REPLACE INTO message VALUES (?, ?, ?, ?)", (name, session, at, text))
    db.execute("COMMIT")


def said(forge, session):
    return [event["data"]["text"] for event in forge.events(session=session, types=["user/message"])]


def test_sessions_in_one_file_are_followed_excluded_and_forgotten_each_by_itself(forge, daemon, db):
    forge.configure('exclude = ["/work/private"]')
    say(db, "a", "1", "first", 10)
    say(db, "b", "2", "other", 10)
    say(db, "c", "3", "hidden words", 10, "/work/private")
    eventually(lambda: forge.sessions().keys() == {"a", "b"})
    forge.json("forget", "--session", "b", "--yes")
    say(db, "b", "4", "forgotten words", 11)
    say(db, "a", "5", None, 11)
    say(db, "a", "5", "changed in place", 12)
    eventually(lambda: said(forge, "a") == ["first", "changed in place"])
    db.execute("DELETE FROM message WHERE id = '1'")
    say(db, "a", "6", "later", 13)
    eventually(lambda: said(forge, "a") == ["first", "changed in place", "later"])
    assert forge.sessions().keys() == {"a"} and b" words" not in forge.stored_bytes()


def test_a_database_that_cannot_be_read_shows_in_status_and_is_read_once_it_can_be(forge, daemon, db):
    say(db, "a", "1", "first", 10)
    eventually(forge.sessions)
    db.execute("ALTER TABLE message RENAME TO messages")
    assert "no such table" in eventually(lambda: forge.call("status")["problems"])[0]
    db.execute("ALTER TABLE messages RENAME TO message")
    say(db, "a", "2", "second", 11)
    eventually(lambda: said(forge, "a") == ["first", "second"] and not forge.call("status")["problems"])


def test_only_new_rows_are_read_also_at_the_same_time_and_no_lock_is_kept(forge, db):
    kind, path = Database(Ledger.tables), f"{forge.home}/ledger/all.db#a"
    say(db, "a", "1", "first", 10)
    portions = kind.read(path, Bookmark())
    first = next(portions)
    assert db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0
    say(db, "a", "2", "second", 10)
    (second,) = kind.read(path, first.bookmark)
    assert [b"second" in record for record in second.records] == [True]
    assert [portion.records for portion in kind.read(path, second.bookmark)] == [[]]


@pytest.mark.parametrize("sql", ["SELECT secret FROM credential", "DELETE FROM message", "ATTACH ':memory:' AS x"])
def test_only_the_named_tables_can_be_read_and_nothing_written(forge, db, sql):
    file = f"{forge.home}/ledger/all.db"
    assert rows_as_json(file, ("message",), "SELECT count(*), 1 FROM message, json_each(text)") == "[[0,1]]"
    with pytest.raises(OSError, match=r"prohibited|readonly|not authorized"):
        rows_as_json(file, ("message",), sql)
