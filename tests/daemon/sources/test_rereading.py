import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from forge.daemon.sources.rereading import VERSIONS
from forge.events.log import cursors, erase
from forge.events.log.database import column
from forge.events.model import short_id
from tests.support.forge import eventually
from tests.support.transcripts import Claude


def database(forge):
    return closing(sqlite3.connect(forge.folder / "forge.db", isolation_level=None))


def upgrade(forge, changes=True):
    """Make the log look as if an earlier translator had written it, start the daemon, and wait for its work."""

    def earlier(_, event):
        data = {key: value for key, value in event.data.items() if key != "cacheReadTokens"}
        return replace(event, data=data)

    forge.stop()
    with database(forge) as db:
        if changes:
            erase.rewrite(db, column(db, "SELECT last FROM blocks"), earlier)
        for path, _, cursor in cursors.recorded(db):
            cursors.restart(db, path, replace(cursor, translator=""))
    forge.start()
    with database(forge) as db:
        eventually(
            lambda: all(each.translator == VERSIONS[host] and each.stamp for _, host, each in cursors.recorded(db))
        )


def is_read_anew(forge, session="s"):
    return "cacheReadTokens" in forge.events(session=session, types=["step/end"])[-1]["data"]


def test_a_translator_that_changes_nothing_adds_nothing_and_tailing_goes_on(forge):
    log = Claude("s").turn("one")
    log.write(forge)
    position = forge.call("import")["position"]
    upgrade(forge, changes=False)
    assert forge.call("status")["position"] == position
    log.turn("two").write(forge)
    eventually(lambda: len(forge.turns("s")) == 2)


def test_new_readings_keep_decisions_and_the_project_and_delete_nothing(forge):
    (forge.home / "app/.git").mkdir(parents=True)
    (forge.home / "app/src").mkdir()
    Claude("s", forge.home / "app/src").turn("one").user("two").fix().reply("done").write(forge)
    forge.call("import")
    forge.json("commit", "use-python3", "--description", "When python is missing", "--session", "s", "--turns", "2",
               "--scope", "user", "--body-file", "-", stdin=b"Run python3.")  # fmt: skip
    views = forge.views()
    shutil.rmtree(forge.home / "app")
    for _ in range(3):
        before = [(event["position"], event["id"]) for event in forge.events()]
        upgrade(forge)
        assert is_read_anew(forge) and forge.views() == views
        assert [(event["position"], event["id"]) for event in forge.events()[: len(before)]] == before
    events = forge.events()
    upgrade(forge, changes=False)
    assert forge.events() == events


@pytest.mark.parametrize("how", ["copied", "moved", "restored from an export", "its export imported later"])
def test_a_call_that_an_earlier_translator_named_otherwise_counts_once(forge, how):
    path = Claude("s").user("one").tool("Bash", command="make").reply("done").write(forge)
    lines = path.read_bytes()
    forge.call("import")
    export = forge.home / "export.jsonl"
    events = [json.loads(line) for line in forge.run("export").stdout.splitlines()]
    forge.stop()
    export.write_text("".join(json.dumps(each | {"id": "old:" + each["id"]}) + "\n" for each in events))
    with database(forge) as db:
        erase.rewrite(db, column(db, "SELECT last FROM blocks"), lambda _, old: replace(old, id="old:" + old.id))
        db.execute("DELETE FROM ids")
        for each in events:
            db.execute("INSERT INTO ids VALUES (1, ?, ?)", (short_id("old:" + each["id"]), each["position"]))
        for name, _, cursor in cursors.recorded(db):
            cursors.restart(db, name, replace(cursor, translator=""))
    if how != "its export imported later":
        path.rename(forge.home / "kept")  # so that the copy gets another inode
        if how == "restored from an export":
            for file in forge.folder.glob("*.db*"):
                file.unlink()
            forge.json("import", "--restore", str(export))
        (path.parent.parent / path.name if how == "moved" else path).write_bytes(lines)
    forge.json("import")
    if how == "its export imported later":
        forge.json("import", str(export))
    assert [turn["toolCalls"] for turn in forge.turns("s")] == [1]


@pytest.mark.parametrize("known", [True, False], ids=["seen by the cursor", "before cursors noted it"])
def test_a_transcript_that_has_lost_lines_keeps_its_reading(forge, known):
    log = Claude("s").turn("one").turn("two")
    log.write(forge)
    forge.call("import")
    del log.records[:4]
    log.turn("three").write(forge)
    forge.call("import")
    forge.stop()
    with database(forge) as db:
        for path, _, cursor in cursors.recorded(db):
            cursors.restart(db, path, replace(cursor, rewritten=known))
    upgrade(forge)
    assert len(forge.turns("s")) == 3 and not is_read_anew(forge)


def test_what_was_paused_forgotten_or_excluded_since_stays_as_it_was(forge):
    log = Claude("s").turn("one")
    original = Claude("gone").turn("forgotten words")
    visitor = Claude("visitor").turn("one").tool("Read", file_path="/work/private/a").turn("two")
    for each in (log, original, original.fork("fork").turn("own"), visitor):
        each.write(forge)
    forge.call("import")
    forge.json("pause")
    log.add("user", message={"content": "paused words"}, timestamp=datetime.now(UTC).isoformat()).write(forge)
    forge.json("resume")
    forge.json("forget", "--session", "gone", "--yes")
    forge.call("import")
    forge.configure('exclude = ["/work/private"]')
    views = forge.views()
    upgrade(forge)
    assert is_read_anew(forge) and forge.views() == views and b" words" not in forge.stored_bytes()
