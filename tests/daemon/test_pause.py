"""What was paused or forgotten stays out, whatever the clock does and however the log is restored."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.clock import set_back
from tests.support.transcripts import Claude, Codex


class Live(Claude):
    """Dates its records as they are made."""

    behind = 0

    def add(self, kind, **fields):
        self.moment = datetime.now(UTC) - timedelta(seconds=1 + self.behind)
        return super().add(kind, **fields)


def prompts(forge, session):
    return [text for (text,) in forge.turns(session, "prompt")]


def unnumbered(forge):
    return [event | {"position": None} for event in forge.events()]


@pytest.fixture
def log(forge):
    """A session with a paused turn and a mark, beside a forgotten one."""
    log = Live("s").turn("before")
    log.write(forge)
    Claude("gone").turn("hush forgotten").write(forge)
    forge.json("forget", "--session", "gone", "--yes")
    forge.json("mark", "--session", "s")
    log.compact().write(forge)
    forge.json("pause")
    log.turn("hush paused").write(forge)
    forge.json("resume")
    log.turn("after").write(forge)
    forge.call("import")
    return log


@pytest.fixture
def restored(forge, new_forge):
    """A new FORGE_HOME that sees the same transcripts."""
    restored = new_forge()
    restored.env["HOME"] = str(forge.home)
    return restored


@pytest.mark.parametrize("way", ["backup", "export"])
def test_a_restore_beside_the_transcripts_doubles_nothing_and_brings_nothing_back(forge, log, restored, way):
    if way == "backup":
        restored.folder.mkdir()
        forge.json("backup", restored.folder / "forge.db")
    else:
        restored.json("import", restored.write("export.jsonl", forge.run("export").stdout.encode()))
    restored.json("import")
    assert unnumbered(restored) == unnumbered(forge)
    assert restored.views() == forge.views()

    log.fork("fork").turn("own").write(forge)
    restored.sessions()
    assert prompts(restored, "s") == ["before", "after"]
    restored.json("import", "--again")
    assert (prompts(restored, "s"), prompts(restored, "fork")) == (["before", "after"], ["own"])
    assert b"hush" not in restored.stored_bytes()


def test_an_export_that_comes_after_the_transcripts_names_what_it_could_not_keep_out(forge, log, restored):
    restored.json("import")
    error = restored.error("import", restored.write("export.jsonl", forge.run("export").stdout.encode()))
    assert error["message"].endswith("forgotten or paused there: gone, s")


@pytest.mark.parametrize("seconds", [2, 3600])
def test_a_clock_that_is_set_back_during_a_pause_lets_nothing_in_and_loses_nothing(forge, seconds):
    set_back(forge, 0)
    log = Live("s").turn("before")
    log.write(forge)
    forge.call("import")
    forge.call("pause")
    log.turn("hush one")
    set_back(forge, seconds)
    log.behind = seconds
    log.turn("hush two").write(forge)
    forge.call("resume")
    log.turn("after").write(forge)
    for again in (False, True):
        forge.call("import", again=again)
        assert prompts(forge, "s") == ["before", "after"]
        assert b"hush" not in forge.stored_bytes()


@pytest.mark.parametrize("again", [False, True])
def test_paused_text_does_not_wait_for_a_record_after_the_pause(forge, again):
    command, todos, codex = Live("command").turn("before"), Live("todos").turn("before"), Codex("codex").prompt("go")

    def write(waiting):
        command.write(forge)
        for each in (todos, codex):
            forge.write(each.path, each.records[: -1 if waiting else None])

    forge.json("pause")
    command.user("<command-name>/deploy</command-name><command-args>hush</command-args>")
    todos.tool("TodoWrite", todos=[{"content": "hush", "status": "pending"}])
    codex.call("c", "update_plan", "Plan updated", plan=[{"step": "hush", "status": "pending"}])
    codex.records[-2]["timestamp"] = datetime.now(UTC).isoformat()
    write(waiting=True)
    forge.json("resume")
    assert b"hush" not in forge.stored_bytes()

    command.reply("deployed")
    for each in (todos, codex):
        each.records[-1]["timestamp"] = datetime.now(UTC).isoformat()
    write(waiting=False)
    forge.call("import", again=again)
    assert "deployed" in json.dumps(forge.events())
    assert b"hush" not in forge.stored_bytes()
