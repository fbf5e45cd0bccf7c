import json
import os
import shutil
import signal
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from forge.events.client import ForgeError
from tests.support.forge import RECORDINGS, event, eventually, lines, prompt
from tests.support.transcripts import Claude


def turns(forge, session):
    return forge.sessions().get(session, {}).get("turns")


def prompts(forge, session="s"):
    forge.call("import")
    return [text for (text,) in forge.turns(session, "prompt")]


def test_folders_that_appear_or_are_made_anew_are_followed(forge):
    forge.start()
    for name in ("first", "second"):
        log = Claude(name).turn("one")
        log.write(forge)
        eventually(lambda name=name: turns(forge, name) == 1)
        forge.write(log.path, log.user("two").records[-1:], "ab")
        eventually(lambda name=name: turns(forge, name) == 2)
        shutil.rmtree(forge.home / ".claude")
    assert turns(forge, "first") == 2


def test_files_in_just_made_folders_are_not_missed(forge):
    Claude("s").turn("one").write(forge)
    eventually(lambda: turns(forge, "s"))
    for number in range(100):
        forge.write(f".claude/projects/node_modules-{number}/s{number}.jsonl", Claude(f"s{number}").user("hi").records)
    eventually(lambda: len(forge.sessions()) == 101)


def test_what_was_written_while_the_daemon_was_down_is_caught_up(forge):
    Claude("s").turn("one").write(forge)
    assert forge.json("signals")["stats"]["totalTurns"] == 1


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_an_append_costs_only_the_new_bytes(forge):
    log = Claude("s")
    for number in range(60):
        log.user(f"turn {number}").tool(outcome="x" * 100_000)
    log.write(forge)
    forge.call("import")
    counters = Path(f"/proc/{forge.call('hello')['pid']}/io")
    before = int(counters.read_text().split()[1])
    forge.write(log.path, log.user("one more").records[-1:], "ab")
    assert len(prompts(forge)) == 61
    assert int(counters.read_text().split()[1]) - before < 300_000


def test_a_half_written_line_waits_for_its_end(forge):
    log = Claude("s").user("one").user("two")
    content = lines(log.records)
    forge.write(log.path, content[:-20])
    assert prompts(forge) == ["one"]
    assert forge.call("status")["sources"][0]["unfinishedFiles"] == 1
    forge.write(log.path, content[-20:-1], "ab")
    assert prompts(forge) == ["one", "two"]
    assert forge.call("status")["sources"][0]["badLines"] == 0


def test_a_truncated_or_replaced_file_loses_and_doubles_nothing(forge):
    log = Claude("s").user("one").user("two")
    path = log.write(forge)
    assert prompts(forge) == ["one", "two"]
    forge.write(log.path, log.records[:1])
    assert prompts(forge) == ["one", "two"]
    forge.write(log.path, log.user("six").records[::2])
    assert prompts(forge) == ["one", "two", "six"]
    forge.write(log.path, log.user("ten").records[::3])  # the same size and inode
    assert prompts(forge) == ["one", "two", "six", "ten"]
    forge.write("replacement", log.user("last").records).rename(path)
    assert prompts(forge) == ["one", "two", "six", "ten", "last"]


def test_untidy_lines_are_ordinary_and_bad_ones_are_counted(forge):
    log = Claude("s").user("one").user("cut \ud83d").user("a\u2028b").add("from-the-future", message=[1])
    log.user("café").user("x" * 60_000_000).user("last")
    written = [json.dumps(record).encode() for record in log.records]
    written[2] = written[2].replace(b"\\u2028", "\u2028".encode())
    written[4] = written[4].replace(b"\\u00e9", b"\xe9")
    written[1:1] = [b"", b"  ", b"{broken", b"[1]", b'{"type": "user", "message": 5}', b'{"a":' * 100_000, b"\0" * 9]
    forge.write(log.path, b"\xef\xbb\xbf" + b"\r\n".join(written))
    assert [text[:5] for text in prompts(forge)] == ["one", "cut \ufffd", "a b", "caf\ufffd", "xxxxx", "last"]
    assert forge.turns("s")[4]["contextChars"] == 60_000_000
    source = forge.call("status")["sources"][0]
    assert (source["badLines"], source["unknownRecords"]) == (5, {"from-the-future": 1})
    assert "line 4" in source["badLineExamples"][0]


@pytest.mark.parametrize("interruption", ["ctrl-c", "kill"])
def test_an_interrupted_import_resumes(forge, interruption):
    for number in range(30):
        log = Claude(f"s{number}")
        for turn in range(150):
            log.turn(f"turn {turn} {'x' * 500}", calls=3)
        forge.write(f"history/{number}.jsonl", log.records)
    forge.start()
    importing = forge.popen("import", "history")
    eventually(forge.sessions)
    importing.send_signal(signal.SIGINT)
    if interruption == "kill":
        forge.kill()
    importing.communicate()
    assert forge.json("import", "history")["turns"] == 4500
    assert {session["toolCalls"] for session in forge.sessions().values()} == {450}


def test_a_path_that_cannot_be_imported_is_an_error(forge):
    forge.write("folder/good.jsonl", Claude("s").user("one").records)
    (forge.home / "folder/dangling.jsonl").symlink_to("nowhere")
    assert len(forge.json("import", "folder")["skipped"]) == len(forge.sessions()) == 1
    assert forge.error("import", "missing")["code"] == "not_found"
    assert forge.error("import", forge.write("notes.jsonl", [{"a": 1}]))["code"] == "unknown_format"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_small_files_that_are_read_together_fail_alone(forge):
    forge.configure("tail = false\nexclude = ['/clients']")
    for number in range(1200):  # enough for the worker processes
        log = Claude(f"s{number}", cwd="/clients" if number == 7 else "/work")
        forge.write(log.path, log.user(f"Task {number}").records)
    unreadable = forge.home / Claude("s9").path
    unreadable.unlink()
    unreadable.symlink_to("/proc/self/mem")  # It opens, and reading its start fails.
    assert "s9.jsonl: Input/output error (1 of 1200 files" in forge.error("import")["message"]
    assert set(forge.sessions()) == {f"s{number}" for number in range(1200)} - {"s7", "s9"}


def test_sessions_in_excluded_folders_are_never_stored(forge):
    forge.configure("exclude = ['/clients/acme']")
    log = Claude("hush", cwd="/clients/acme/app").turn("hush")
    log.records.insert(0, {"type": "ai-title", "aiTitle": "hush"})
    for record in log.records:
        forge.write(log.path, [record], "ab")
        forge.call("import")
    assert forge.append("hush2", event("session/start", cwd="/clients/acme"), prompt("hush"))["excluded"]
    forge.stop()
    assert forge.append("hush2", prompt("hush"))["excluded"]
    assert forge.append("hush3", event("session/start", parent="hush2", cwd="/tmp"), prompt("hush"))["excluded"]
    assert forge.sessions() == {}
    assert b"hush" not in forge.stored_bytes()
    assert b"acme" not in forge.stored_bytes()

    forge.configure("")
    eventually(lambda: turns(forge, "hush") == 1)


def test_nothing_is_recorded_under_settings_with_a_typo(forge):
    forge.start()
    forge.configure("exlude = ['/work']")
    Claude("s").turn("one").write(forge)
    for command in ("import", "status", "sessions"):
        assert "exlude" in forge.error(command)["message"]
    forge.configure("exclude = ['/work']")
    assert forge.call("import")["sessions"] == 0


@pytest.mark.parametrize(
    ("options", "recorded"), [([], ["before", "after"]), (["--catch-up"], ["before", "during", "after"])]
)
def test_what_happens_during_a_pause_is_not_recorded(forge, options, recorded):
    log = Claude("s")

    def typed(text):
        log.user(text, timestamp=datetime.now(UTC).isoformat()).write(forge)

    typed("before")
    forge.call("import")
    forge.json("pause")
    forge.stop()
    typed("during")
    with pytest.raises(ForgeError, match="paused"):
        forge.append("t", prompt())
    assert forge.call("status")["paused"]
    assert forge.turns("s", "prompt") == [("before",)]
    forge.json("resume", *options)
    typed("after")
    forge.call("import", again=True)
    assert prompts(forge) == recorded


def test_a_variable_for_one_command_is_neither_ignored_nor_kept(forge):
    forge.json("emit", "--session", "s", stdin=lines([prompt("x" * 200)]), env={"FORGE_CTX_SIGNAL_CHARS": "100"})
    assert forge.turns("s", "candidate") == [(False,)]
    assert "FORGE_MAX_TEXT_CHARS" in forge.error("import", env={"FORGE_MAX_TEXT_CHARS": "2000"})["message"]


def test_linked_folders_are_read_once_and_a_file_of_titles_is_no_trouble(forge):
    forge.write("elsewhere/s.jsonl", Claude("s").user("one").records)
    forge.write(".claude/projects/p/titles.jsonl", [{"type": "summary", "summary": "of another session"}])
    (forge.home / ".claude/projects/linked").symlink_to(forge.home / "elsewhere")
    (forge.home / "elsewhere/loop").symlink_to(forge.home / ".claude/projects")
    imported = forge.call("import")
    assert (imported["files"], imported["sessions"], imported["sources"][0]["unfinishedFiles"]) == (2, 1, 0)


def test_appends_that_the_system_does_not_report_are_found_in_the_latest_transcripts(forge):
    for number in range(70):
        os.utime(Claude(f"old{number}").user("hi").write(forge), (0, 0))
    logs = [Claude("before").turn("one"), Claude("after").turn("one")]
    for log in logs:
        # What is written through a link in another folder is not reported to a watch on this one.
        os.link(log.write(forge), forge.home / log.session)
        eventually(lambda log=log: turns(forge, log.session) == 1)
    for count in (2, 3):
        for log in logs:
            forge.write(log.session, log.user("more").records[-1:], "ab")
        eventually(lambda count=count: turns(forge, "before") == turns(forge, "after") == count)


def test_what_gemini_writes_from_its_sandbox_is_recorded(forge):
    shutil.copytree(RECORDINGS / "gemini-headless/gemini", forge.home / ".cache/.gemini")
    found = eventually(forge.sessions).values()
    assert {(session["host"], bool(session["cwd"])) for session in found} == {("gemini", True)}
