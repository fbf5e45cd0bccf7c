import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import msgspec
import pytest

from forge.daemon.sources.rereading import VERSIONS
from forge.events.log import cursors, erase
from forge.events.log.database import column
from tests.support.forge import eventually
from tests.support.transcripts import Claude


def database(forge):
    return closing(sqlite3.connect(forge.folder / "forge.db", isolation_level=None))


def upgrade(forge, changes=True):
    """Make the log look as if an earlier translator had written it, start the daemon, and wait for its work."""

    def earlier(_, event):
        data = {key: value for key, value in event.data.items() if key != "cacheReadTokens"}
        return msgspec.structs.replace(event, data=data)

    forge.stop()
    with database(forge) as db:
        if changes:
            erase.rewrite(db, column(db, "SELECT last FROM blocks"), earlier)
        for path, _, cursor in cursors.recorded(db):
            cursors.restart(db, path, msgspec.structs.replace(cursor, translator=""))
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
            cursors.restart(db, path, msgspec.structs.replace(cursor, rewritten=known))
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
