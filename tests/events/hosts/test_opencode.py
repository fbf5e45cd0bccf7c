import json
import random
import re
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from tests.support.forge import RECORDINGS, eventually

DATABASE = ".local/share/opencode/opencode.db"
START = 1_800_000_000_000


class Database:
    """OpenCode's own schema, emptied, and held open as OpenCode holds it."""

    def __init__(self, forge, recording="opencode-interactive"):
        self.path = forge.write(DATABASE, (RECORDINGS / recording / "home" / DATABASE).read_bytes())
        self.db = sqlite3.connect(self.path, isolation_level=None)
        self.changes = self.db.execute("SELECT type, data FROM event ORDER BY rowid").fetchall()
        self.db.executescript("DELETE FROM session; DELETE FROM message; DELETE FROM part; DELETE FROM event")
        self.now = START

    def put(self, table, **row):
        self.now += 1
        row = {"time_created": self.now, "time_updated": self.now} | row
        changes = ", ".join(f"{name} = :{name}" for name in row if name != "time_created")
        names, values = ", ".join(row), ", ".join(f":{name}" for name in row)
        self.db.execute(f"INSERT INTO {table} ({names}) VALUES ({values}) ON CONFLICT DO UPDATE SET {changes}", row)

    def session(self, name, **more):
        row = {"project_id": "p", "slug": "s", "directory": "/work/app", "title": "Work", "version": "1.19.5"}
        self.put("session", id=name, **row | more)

    def message(self, session, info, *parts, at=None):
        name, at = f"msg_{self.now}", at or self.now
        self.put("message", id=name, session_id=session, time_created=at, data=json.dumps(info))
        for part in parts:
            self.put("part", id=f"prt_{self.now}", message_id=name, session_id=session, data=json.dumps(part))

    def user(self, session, text, **options):
        self.message(session, {"role": "user"}, {"type": "text", "text": text}, **options)

    def reply(self, session, *calls, lasts=1, **more):
        info = {"role": "assistant", "tokens": {"input": 10, "output": 5}, "time": {"completed": self.now + lasts}}
        self.message(session, info | {"finish": "tool-calls" if calls else "stop"} | more, *calls)

    def apply(self, kind, text):
        """One of the writes that the real host made, from its own log of them."""
        data = json.loads(text)
        info = data.get("info") or data.get("part")
        if kind.startswith("session."):
            times = {f"time_{name}": info["time"][name] for name in ("created", "updated")}
            self.session(
                info["id"], parent_id=info.get("parentID"), directory=info["directory"], title=info["title"], **times
            )
        elif kind == "message.updated.1":
            self.put(
                "message",
                id=info["id"],
                session_id=info["sessionID"],
                time_created=info["time"]["created"],
                data=json.dumps(info),
            )
        elif kind == "message.part.updated.1":
            self.put(
                "part", id=info["id"], session_id=info["sessionID"], message_id=info["messageID"], data=json.dumps(info)
            )
        else:
            assert kind == "message.removed.1"
            self.db.execute("DELETE FROM part WHERE message_id = ?", (data["messageID"],))
            self.db.execute("DELETE FROM message WHERE id = ?", (data["messageID"],))


@pytest.fixture
def database(forge):
    with closing((made := Database(forge)).db):
        yield made


def bash(command, status="completed", **state):
    return {
        "type": "tool",
        "tool": "bash",
        "callID": command,
        "state": {"status": status, "input": {"command": command}} | state,
    }


def source(forge):
    return next(each for each in forge.call("status")["sources"] if each["host"] == "opencode")


@pytest.mark.parametrize("share", [1, 0.2])
def test_following_the_hosts_writes_gives_the_views_of_one_clean_read(new_forge, share):
    whole, live, chance = new_forge(), new_forge(), random.Random(1)
    whole.lay_out("opencode-headless")
    whole.call("import")
    with closing((database := Database(live, "opencode-headless")).db):
        for kind, data in database.changes:
            # A title that comes later is one more event of the turn that is then running.
            database.apply(kind, re.sub(r"New session - [^\"]*", "Calculator work", data))
            if chance.random() < share:
                live.call("import")
        live.call("import")
    assert live.views() == whole.views()


def test_an_undone_turn_that_was_stored_stays_as_rewound_and_a_fork_has_only_its_own(forge, database):
    for change in database.changes:
        database.apply(*change)
        forge.call("import")
    fork, original = sorted(forge.sessions().values(), key=lambda each: each["turns"])
    assert fork["forkOf"] == original["id"]
    assert forge.call("tasks", session=fork["id"])["todos"] == []
    for words in (["import"], ["import", "--again"], ["rebuild"]):
        forge.json(*words)
        assert forge.turns(original["id"], "prompt", "steps", "rewound")[2:] == [
            ("Lint it.", 2, False),
            ("Rename the project.", 1, True),
            ("Keep the name; list the files.", 2, False),
        ]
        assert forge.turns(fork["id"], "prompt", "steps", "toolCalls") == [("In this fork, show the log.", 2, 1)]


def test_a_new_message_is_followed_while_the_writer_holds_a_transaction(forge, database):
    database.session("s")
    database.user("s", "one")
    forge.call("import")
    database.user("s", "two")
    database.db.execute("BEGIN IMMEDIATE")
    database.user("s", "not committed")
    eventually(lambda: forge.turns("s", "prompt") == [("one",), ("two",)])
    database.db.execute("ROLLBACK")
    assert database.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0


def test_only_what_a_person_asks_for_is_a_turn(forge, database):
    database.session("s")
    database.user("s", "one")
    database.reply("s", bash("make", "error", error="Tool execution aborted"), lasts=50)
    typed_at = database.now - 3
    database.reply(
        "s", bash("rm -r x", "error", error="The user rejected permission to use this specific tool call."), lasts=50
    )
    forge.call("import")
    database.user("s", "stored late", at=typed_at)
    database.reply("s")
    database.message(
        "s",
        {"role": "user"},
        {"type": "text", "text": "The following tool was executed by the user", "synthetic": True},
    )
    database.reply("s", bash("ls", output="a"), tokens={}, finish=None)
    database.user("s", "two")
    database.message("s", {"role": "user"}, {"type": "compaction", "auto": True, "overflow": True})
    database.reply("s", summary=True)
    database.user("s", "two")
    database.reply("s")
    forge.call("import")
    assert forge.turns("s", "prompt", "contextChars", "steps", "toolCalls") == [("one", 14, 3, 2), ("two", 3, 1, 0)]
    results = [each["data"] for each in forge.events() if each["type"] == "tool/result"]
    assert [result["stopped"] for result in results] == ["interrupted", "denied"]
    assert [mark["trigger"] for mark in forge.marks("s")] == ["auto"]


def test_a_reply_that_never_ended_holds_nothing_up(forge, database):
    database.session("s")
    database.user("s", "one")
    database.reply("s", bash("sleep 99", "running"), time={}, finish=None)
    forge.call("import")
    database.user("s", "two")
    database.reply("s")
    forge.call("import")
    assert forge.turns("s", "prompt", "steps", "toolCalls") == [("one", 0, 1), ("two", 1, 0)]


def test_sessions_that_begin_alike_in_one_millisecond_are_not_forks(forge, database):
    for name in "ab":
        database.session(name, time_created=START)
        database.user(name, "Review it.", at=START + 1)
        database.reply(name)
    forge.call("import")
    assert [forge.turns(name, "prompt", "steps") for name in "ab"] == [[("Review it.", 1)]] * 2


def test_what_is_not_understood_shows_in_status_and_the_rest_is_read(forge, database):
    database.session("s", version="2.0.1")
    database.message("s", {"role": "user"}, {"type": "hologram"}, {"type": "text", "text": "one"})
    database.put("message", id="msg_broken", session_id="s", data='{"role": "assi')
    database.user("s", "two")
    forge.call("import")
    assert forge.turns("s", "prompt") == [("one",), ("two",)]
    assert source(forge)["badLines"] == 1
    assert set(source(forge)["unknownRecords"]) == {"version 2", "part/hologram"}


@pytest.mark.parametrize("trouble", ["locked", "damaged", "changed"])
def test_a_database_that_cannot_be_read_shows_in_status_and_loses_nothing(forge, trouble):
    forge.lay_out("opencode-interactive")
    forge.lay_out("pi-headless")
    path = forge.home / DATABASE
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        if trouble == "locked":
            db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        elif trouble == "changed":
            db.execute("ALTER TABLE part RENAME TO piece")
            # If the daemon is reading when this closes, the WAL stays, and would rename the next file's table too.
            eventually(lambda: db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0)
        else:
            path.write_bytes(b"x" * 5000)
        eventually(lambda: "opencode.db" in json.dumps(forge.call("status")["problems"]))
        assert [each["host"] for each in forge.sessions().values()] == ["pi"]
    if trouble != "locked":
        shutil.copyfile(RECORDINGS / "opencode-interactive/home" / DATABASE, path.with_name("new"))
        path.with_name("new").rename(path)
    eventually(lambda: len(forge.sessions()) == 3 and not forge.call("status")["problems"])


def test_credentials_are_not_read(forge, database):
    database.db.executescript("DROP TABLE credential; CREATE TABLE credential AS SELECT 'made-up-marker' AS value")
    database.session("s")
    database.user("s", "one")
    forge.call("import")
    assert forge.turns("s") and b"made-up-marker" not in forge.stored_bytes()


def test_the_variables_move_the_database_as_they_do_for_the_host(forge):
    forge.write("data/opencode/work.db", (RECORDINGS / "opencode-headless/home" / DATABASE).read_bytes())
    forge.env |= {"XDG_DATA_HOME": str(forge.home / "data"), "OPENCODE_DB": "work.db"}
    eventually(lambda: len(forge.sessions()) == 2)


def test_forget_exclude_and_pause_work_on_single_sessions(forge, database):
    forge.configure('exclude = ["/work/private"]')
    database.now = time.time_ns() // 10**6 - 60_000
    for name, folder in (("kept", "/work/app"), ("forgotten", "/work/app"), ("excluded", "/work/private")):
        database.session(name, directory=folder)
        database.user(name, f"first of {name}")
    forge.call("import")
    forge.json("forget", "--session", "forgotten", "--yes")
    forge.json("pause")
    database.now = time.time_ns() // 10**6
    database.user("kept", "while paused")
    forge.json("resume")
    database.now = time.time_ns() // 10**6 + 1
    for name in ("kept", "forgotten", "excluded"):
        database.user(name, f"second of {name}")
    forge.call("import")
    assert list(forge.sessions()) == ["kept"]
    assert forge.turns("kept", "prompt") == [("first of kept",), ("second of kept",)]
    assert not re.search(rb"of forgotten|of excluded|while paused", forge.stored_bytes())
