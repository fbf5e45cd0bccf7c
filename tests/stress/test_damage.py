"""A damaged database is reported and kept, and a backup or an export brings everything back."""

import json

import pytest

from tests.stored.make import answers, fill
from tests.support.forge import prompt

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
