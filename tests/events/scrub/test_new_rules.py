"""`stored.db.zst` is what forge 0.1.0 made of `record`, whose secrets its rules did not know."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from forge.actions import offline
from forge.config.errors import ForgeError
from forge.config.paths import Home
from forge.daemon.store import redacting
from forge.events import zstd
from forge.events.log.blocks import unpack
from forge.events.log.database import open_for_writing
from tests.support.forge import prompt, ran
from tests.support.transcripts import Claude

SECRET = "Zq7x9Kp2Lm4"


def transcripts():
    leaking = Claude("leaking").turn(f"the password is {SECRET}")
    return leaking, Claude("damaged").turn("why does password=db_pass fail?")


def record(forge):
    for log in transcripts():
        log.user(f"<command-name>/x</command-name><command-args>DBPASS={SECRET}</command-args>").write(forge)
    forge.call("import")
    forge.append("sent", prompt(f"DB_PASSWORD=first1,{SECRET}"), *ran("c", f"redis-cli -a {SECRET} ping", "PONG"))
    forge.json("mark", "--session", "sent", "--trigger", f"ADMIN_PW={SECRET}")


@pytest.fixture
def before(forge):
    """The events as they were stored."""
    path = forge.write("forge/forge.db", zstd.decompress(Path(__file__).with_name("stored.db.zst").read_bytes()))
    forge.write("forge/forge.log", [{"event": "failed", "reason": f"DBPASS={SECRET}"}])
    with closing(sqlite3.connect(path)) as db:
        assert any(SECRET.encode() in cursor for (cursor,) in db.execute("SELECT cursor FROM sources"))
        blocks = db.execute("SELECT first, body FROM blocks ORDER BY last").fetchall()
    return [placed for first, body in blocks for placed in enumerate(unpack(body), first)]


def assert_redacted_whole(forge, before):
    after = forge.events()
    assert [(each["position"], each["id"]) for each in after] == [(at, event.id) for at, event in before]
    for found, (_, event) in zip(after, before, strict=True):
        assert (found["data"] == event.data) == (SECRET not in json.dumps(event.data))
    assert forge.call("search", query="redis-cli", all=True) != forge.call("search", query="absent", all=True)
    assert len(forge.marks("sent")) == 1
    assert SECRET.lower().encode() not in forge.stored_bytes().lower()


def test_what_was_stored_is_redacted_and_not_read_until_then(forge, before):
    with pytest.raises(ForgeError, match="for this version of forge"):
        offline.answer(Home(forge.folder), "events", {})
    assert_redacted_whole(forge, before)
    forge.stop()
    assert offline.answer(Home(forge.folder), "events", {})["events"]


@pytest.mark.parametrize("statements", [3, 20, 45, 70, 10_000])
def test_a_start_that_ends_at_any_point_is_made_up_for(forge, before, monkeypatch, statements):
    monkeypatch.setattr(redacting, "_BLOCKS_AT_ONCE", 1)
    home, left = Home(forge.folder), iter(range(statements))
    with closing(open_for_writing(home.database)) as db:
        db.set_authorizer(lambda *_: sqlite3.SQLITE_DENY if next(left, None) is None else sqlite3.SQLITE_OK)
        try:
            redacting.redact_stored(home, db)
        except sqlite3.DatabaseError:
            assert statements < 10_000
    assert_redacted_whole(forge, before)


def test_a_later_fork_is_still_known_as_a_copy(forge, before):
    for log in transcripts():
        forge.call("forget", session=log.session, yes=True)
        log.fork(f"fork-of-{log.session}").turn("own work").write(forge)
    forge.call("import")
    prompts = [each["data"]["text"] for each in forge.events(types=["user/message"]) if each["session"] != "sent"]
    assert prompts == ["own work", "own work"]
