import json
import re
import subprocess
from contextlib import suppress
from unittest.mock import Mock

import pytest

from forge.cli.main import main
from forge.cli.parser import COMMANDS
from tests.support.forge import event, lines, prompt, ran, step


def test_emit_takes_a_file_as_people_save_it(forge):
    content = b"\xef\xbb\xbf" + lines([prompt(id="a"), step(id="b")]).replace(b"\n", b"\r\n\r\n").rstrip()
    assert forge.json("emit", "--session", "s", stdin=content) == {"position": 2, "appended": 2, "duplicates": 0}
    assert forge.json("emit", "--session", "s", stdin=content)["duplicates"] == 2


@pytest.mark.parametrize(
    "bad", [b"{oops", b"[]", b'{"type": "user/message"}', b'{"typ": "x"}', b'{"type": "x", "id": 0}']
)
def test_emit_names_the_bad_line_and_stores_nothing(forge, bad):
    error = forge.error("emit", "--session", "s", stdin=lines([prompt()]) + b"\n" + bad)
    assert error["message"].startswith("line 3: ")
    assert forge.events() == []


def test_emit_streams_and_events_follows(forge):
    forge.append("s", prompt("old"))
    with forge.popen("emit", "--session", "s", stdin=subprocess.PIPE) as emitting:
        emitting.stdin.write(lines([prompt("live")]))
        emitting.stdin.flush()
        followed = forge.run("events", "--follow", "--limit", 2, "--json").stdout.splitlines()
    assert [json.loads(line)["data"]["text"] for line in followed] == ["old", "live"]
    assert [each["position"] for each in forge.json("events", "--after", 1)["events"]] == [2]


def test_a_session_is_chosen_by_prefix_then_by_the_hosts_variable_then_by_age(forge):
    for time, name in enumerate(("ab", "abc", "abd", "x%")):
        forge.append(name, prompt(time=time))
    forge.append("sub", event("session/start", parent="ab"), prompt())
    assert forge.json("signals")["session"] == "x%"
    assert forge.json("signals", env={"CLAUDE_CODE_SESSION_ID": "abd"})["session"] == "abd"
    assert [forge.json("signals", "--session", name)["session"] for name in ("ab", "x")] == ["ab", "x%"]
    codes = [forge.error("signals", "--session", name)["code"] for name in ("a", "%", "")]
    assert codes == ["ambiguous_session", "session_not_found", "session_not_found"]


def test_recorded_text_cannot_drive_the_terminal(forge):
    text = "\x1b]0;title\x07\x1b[2J\x9b\u202e[bold]x[/bold]"
    todos = event("todo/write", todos=[{"content": text, "status": text}])
    forge.append("s", event("session/start", host=text), prompt(text), *ran("c", text, text, 1), todos)
    forge.append("s", event("compaction/end", trigger=text))
    for words in (["sessions"], ["signals"], ["marks"], ["tasks"], ["extract", 1], ["events"]):
        shown = forge.run(*words).stdout
        assert "[bold]x[/bold]" in shown
        assert not re.search("[\x1b\x07\x9b\u202e]", shown)


def test_every_command_speaks_to_a_person(forge):
    forge.lay_out("claude-interactive")
    expected = {
        "import": "3 sessions and 6 turns",
        "sessions --all": "Calculator work",
        "status": "is running",
        "doctor": "events can be read",
        "mark --session 8b": "pending",
        "emit --session s": "Appended 0 events",
        "pause": "Paused",
        "resume": "Recording",
        "rebuild": "3 sessions",
        "backup copy.db": "Wrote",
        "forget --session 25c --yes": "Forgot 2 sessions",
        "daemon stop": "has stopped",
    }
    for command, said in expected.items():
        done = forge.run(*command.split())
        assert (done.returncode, said in done.stdout) == (0, True), done


def test_a_usage_error_exits_2_and_says_what_to_do(forge):
    assert "signals" in forge.error("singals", status=2)["nextAction"]
    assert "--limit" in forge.error("signals", "--limit", "-1", status=2)["message"]
    assert forge.run("marks").stderr == "forge-cli: no session is recorded yet\nRun `forge-cli import`.\n"


def test_an_export_or_a_backup_restores_everything(new_forge):
    original, exported, copied = new_forge(), new_forge(), new_forge()
    for name in ("claude-headless", "codex-interactive", "dsh-v4"):
        original.lay_out(name)
    original.append("s", prompt(), step(id="a"), step(5, 5, supersedes="a"))
    original.call("import")
    original.call("mark", session="01abb")
    original.call("import", again=True)
    views = original.views()

    for name in ("export.jsonl", "the-same.jsonl"):
        exported.json("import", exported.write(name, original.run("export").stdout.encode()))
        assert exported.views() == views
    exported.lay_out("claude-headless")
    assert exported.call("import")["position"] == original.call("status")["position"]

    copied.folder.mkdir()
    original.json("backup", copied.folder / "forge.db")
    assert original.error("backup", copied.folder / "forge.db")["code"] == "file_exists"
    assert (copied.folder / "forge.db").stat().st_mode & 0o077 == 0
    assert copied.views() == views


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_queries_work_where_no_daemon_can_start(forge, ending):
    forge.append("s", prompt(), *ran("c", code=1), event("compaction/end"))
    queries = [["signals"], ["sessions"], ["marks"], ["tasks"], ["extract", 1], ["events"]]
    answers = [forge.json(*words) for words in queries]
    getattr(forge, ending)()
    (forge.folder / "start.lock").unlink()
    (forge.folder / "start.lock").mkdir()  # Permissions would not stop root.
    assert [forge.json(*words) for words in queries] == answers
    assert not forge.json("status")["running"]
    assert forge.error("emit", "--session", "s", stdin=lines([prompt()]))["code"] == "daemon_unavailable"
    assert (forge.folder / "forge.db-wal").exists()


@pytest.mark.parametrize("command", ["signals", "status", "overview"])
def test_a_query_loads_none_of_the_heavy_libraries(forge, command):
    forge.append("s", prompt())
    loaded = forge.run(command, "--json", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "forge.cli.parser" in loaded
    assert not re.search(r"\| +(msgspec|typing|pathlib|shutil|anyio|asyncio|rich|sqlite3|subprocess)$", loaded, re.M)


def test_every_command_answers_with_one_json_document_on_an_empty_log(forge, monkeypatch, capsys):
    forge.start()
    monkeypatch.setenv("PATH", forge.env["PATH"])
    monkeypatch.setattr("gc.freeze", lambda: None)
    for name in COMMANDS.keys() - {"demo", "export", "mcp", "ui"}:
        for extra in ([], ["--no-such-option"]):
            monkeypatch.setattr("sys.argv", ["forge-cli", name, "--json", *extra])
            status, document = main(), json.loads(capsys.readouterr().out)
            code = document.get("error", {}).get("code")
            assert status == (2 if extra or code == "usage" else 1 if code else 0), (name, document)


@pytest.mark.parametrize(
    ("fault", "code"), [(PermissionError(13, "denied"), "io_error"), (KeyError(), "internal_error")]
)
def test_an_unforeseen_fault_is_one_json_document_too(fault, code, monkeypatch, capsys):
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr("sys.argv", ["forge-cli", "status", "--json"])
    monkeypatch.setattr("forge.cli.commands.status.Client", Mock(side_effect=fault))
    with suppress(KeyError):
        assert main() == 1
    assert json.loads(capsys.readouterr().out)["error"]["code"] == code


def test_doctor_notices_an_excluded_folder_that_is_mistyped(forge):
    (forge.home / "private").mkdir()
    forge.configure('exclude = ["~/private", "~/privat"]')
    (warning,) = [check for check in forge.json("doctor")["checks"] if check["level"] == "warn"]
    assert "privat'" in warning["detail"]


def test_a_command_line_with_a_no_break_space_is_refused(forge):
    forge.configure('consult_command = "llm\\u00a0--model x"')
    assert "no-break space" in forge.error("status")["message"]


def test_signals_in_a_project_without_sessions_says_so_and_shows_no_other(forge):
    clone = forge.write("clone/.git/HEAD", b"ref: refs/heads/main").parents[1]
    assert "forge-cli import" in forge.run("signals", cwd=clone).stdout
    forge.append("elsewhere", event("session/start", cwd="/work/other"), prompt("private words"))
    done = forge.run("signals", cwd=clone)
    assert done.returncode == 0 and "no sessions in this project" in done.stdout and "private" not in done.stdout
    assert forge.run("signals", "--session", "absent", cwd=clone).returncode == 1
