import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from forge.events import zstd
from tests.support.forge import prompt

RELEASES = sorted(path.parent.name for path in Path(__file__).parent.glob("*/forge.db.zst"))


def stored(release, name):
    return zstd.decompress((Path(__file__).parent / release / f"{name}.zst").read_bytes())


def as_far_as(found, expected):
    """`found` without the keys that were added since."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {key: as_far_as(found[key], expected[key]) for key in expected if key in found}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(as_far_as, found, expected))
    return found


def schema(forge):
    with closing(sqlite3.connect(f"file:{forge.folder}/forge.db?mode=ro", uri=True)) as db:
        sql = "SELECT m.name, c.* FROM sqlite_master AS m LEFT JOIN pragma_table_info(m.name) AS c ORDER BY m.name, cid"
        return db.execute(sql).fetchall()


@pytest.mark.parametrize("release", RELEASES)
def test_the_database_of_each_release_opens_whole(forge, new_forge, release):
    forge.write("forge/forge.db", stored(release, "forge.db"))
    expected = json.loads(stored(release, "answers.json"))
    assert forge.events() == expected["events"]
    for method, params, answer in expected["answers"]:
        assert as_far_as(forge.call(method, **params), answer) == answer, (method, params)
    assert forge.call("status")["problems"] == []
    assert forge.append("sent", prompt())["position"] == expected["events"][-1]["position"] + 1

    (fresh := new_forge()).call("sessions")
    assert schema(forge) == schema(fresh)


@pytest.mark.parametrize("release", RELEASES)
def test_the_export_of_each_release_is_read_whole(forge, release):
    forge.json("import", forge.write("export.jsonl", stored(release, "export.jsonl")))
    for method, params, answer in json.loads(stored(release, "answers.json"))["answers"]:
        if method in ("signals", "marks", "skills", "lessons", "candidates"):
            assert as_far_as(forge.call(method, **params), answer) == answer, (method, params)


@pytest.mark.parametrize("release", RELEASES)
def test_an_upgraded_log_still_knows_each_of_its_events(forge, release):
    forge.write("forge/forge.db", stored(release, "forge.db"))
    before = forge.events()
    assert any(len(event["id"]) > 40 for event in before)
    forge.json("import", forge.write("export.jsonl", stored(release, "export.jsonl")))
    assert forge.events() == before
