import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from forge.events import zstd
from forge.events.log.database import SCHEMA_VERSION
from tests.support.forge import prompt

HERE = Path(__file__).parent


def as_far_as(found, expected):
    """`found` without the keys that were added since."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {key: as_far_as(found[key], expected[key]) for key in expected if key in found}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(as_far_as, found, expected))
    return found


def schema(forge):
    with closing(sqlite3.connect(f"file:{forge.folder}/forge.db?mode=ro", uri=True)) as db:
        return sorted(db.execute("SELECT name, sql FROM sqlite_master"))


@pytest.mark.parametrize("version", range(1, SCHEMA_VERSION + 1))
def test_a_database_of_each_version_opens_whole(forge, new_forge, version):
    forge.write("forge/forge.db", zstd.decompress((HERE / f"schema-{version}.db.zst").read_bytes()))
    expected = json.loads((HERE / f"schema-{version}.json").read_text())
    assert forge.events() == expected["events"]
    for method, params, answer in expected["answers"]:
        assert as_far_as(forge.call(method, **params), answer) == answer, method
    assert forge.call("status")["problems"] == []
    assert forge.append("sent", prompt())["position"] == expected["events"][-1]["position"] + 1

    (fresh := new_forge()).call("sessions")
    assert schema(forge) == schema(fresh)


def test_an_old_database_is_not_misread_where_no_daemon_can_upgrade_it(forge):
    path = forge.write("forge/forge.db", content := zstd.decompress((HERE / "schema-1.db.zst").read_bytes()))
    (forge.folder / "start.lock").mkdir()
    assert "upgraded" in forge.error("sessions")["message"]
    assert path.read_bytes() == content
