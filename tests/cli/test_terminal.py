import fcntl
import json
import os
import pty
import shutil
import struct
import subprocess
import termios
from contextlib import suppress

import pytest
from rich.cells import cell_len

from forge.cli.parser import COMMANDS, parse
from tests.support.forge import event, fixed, prompt, step


def terminal(columns):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    return ours, theirs


def read_until(screen, wanted=b"\0"):
    shown = b""
    with suppress(OSError):  # Linux's way to say that the program has ended
        while wanted not in shown and (more := os.read(screen, 65536)):
            shown += more
    return shown.decode()


def on_screen(forge, columns, *words, **options):
    ours, theirs = terminal(columns)
    with forge.popen(*words, stdout=theirs, **options):
        os.close(theirs)
        shown = read_until(ours)
    os.close(ours)
    return shown


def test_the_overview_leads_on_and_reads_nothing_unasked(forge):
    forge.lay_out("claude-interactive")
    assert "Next: forge-cli import" in forge.run().stdout
    assert not forge.folder.exists()
    forge.call("import")
    assert forge.json()["next"] == "forge-cli setup"
    for name in "abc":
        forge.append(name, prompt(f"run the checks, {name}"), *fixed())
    forge.append("helper", event("session/start", parent="a"), prompt())
    shown = forge.run().stdout
    assert all(part in shown for part in ("3 sessions in this project", "1 recurring error", "Next: forge-cli lessons"))
    forge.call("pause")
    assert forge.json()["next"] == "forge-cli resume"


@pytest.mark.parametrize("columns", [24, 60, 81, 120])
def test_tables_fit_the_width_with_chinese_and_emoji(forge, columns):
    titles = ["修复登录页面的错误" * 9, "👩‍💻 ship it ❤️ 🚀" * 9, "short"]
    for index, title in enumerate(titles):
        forge.append(f"{index}-0123456789abcdef0123456789abcdef", event("session/start", host="主机"), prompt(title))
    lines = on_screen(forge, columns, "sessions", env={"NO_COLOR": "1"}).splitlines()
    assert len(lines) == 4
    assert columns - 3 <= max(map(cell_len, lines)) <= columns
    if columns >= 60:
        starts = {
            cell_len(line[: line.index(text)])
            for text in ("title", "修", "👩", "short")
            for line in lines
            if text in line
        }
        assert len(starts) == 1


def test_an_event_takes_one_line_of_the_terminal(forge):
    forge.append("s", prompt("修复登录页面的错误" * 9), prompt("short"))
    long, short = on_screen(forge, 60, "events").splitlines()
    assert 58 <= cell_len(long) <= 60 and long.endswith("…") and short.endswith('"short"}')


def test_help_fits_80_columns(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "80")
    for words in ([], *([name] for name in COMMANDS)):
        with pytest.raises(SystemExit):
            parse([*words, "--help"])
        shown = capsys.readouterr().out
        assert shown.startswith("usage: forge-cli")
        assert [line for line in shown.splitlines() if len(line) > 80 and "{" not in line] == []


def test_messages_break_between_words_and_recorded_text_does_not(forge):
    lines = on_screen(forge, 40, "sessions").splitlines()
    assert max(map(len, lines)) <= 40
    assert any("`forge-cli sessions --all`" in line for line in lines)
    assert " ".join(lines) == forge.run("sessions").stdout.strip()
    forge.append("s", prompt("word " * 30 + "end"))
    assert "word " * 30 in on_screen(forge, 40, "extract", 1)


def test_an_id_copied_from_a_narrow_table_names_its_session(forge):
    names = [f"nightly-build-of-{day}-0123456789abcdef0123456789" for day in ("mon", "tue")]
    for time, name in enumerate(names):
        forge.append(name, prompt("a long title " * 9, time=time))
    copied = on_screen(forge, 80, "sessions").splitlines()[-1].split()[0]
    assert copied.endswith("…")
    assert forge.json("signals", "--session", copied)["session"] == names[0]


def test_all_is_suggested_only_to_those_who_left_it_out(forge):
    for words in (["search", "x"], ["lessons"], ["sessions"]):
        assert "--all" in forge.run(*words).stdout
        assert "--all" not in forge.run(*words, "--all").stdout


def test_colour_goes_when_piped_and_lines_stay_whole(forge):
    forge.append("s", prompt("word " * 19))
    assert "\x1b[1m" in on_screen(forge, 60, "sessions")
    assert "\x1b" not in on_screen(forge, 60, "sessions", env={"TERM": "dumb"})
    piped = forge.run("sessions").stdout
    assert "\x1b" not in piped
    assert ("word " * 19).strip() in piped


def test_following_shows_new_turns_and_outlives_the_daemon(forge):
    forge.append("s", prompt("first"))
    with forge.popen("signals", "--follow", "--json") as following:
        try:
            assert json.loads(following.stdout.readline())["stats"]["totalTurns"] == 1
            forge.append("s", prompt("second"))
            assert json.loads(following.stdout.readline())["stats"]["totalTurns"] == 2
            forge.stop()
            forge.append("s", step(7, 0))
            assert json.loads(following.stdout.readline())["stats"]["totalTokens"] == 7
        finally:
            following.terminate()


def test_following_redraws_a_screen(forge):
    forge.append("s", prompt("first"))
    ours, theirs = terminal(100)
    with forge.popen("signals", "--follow", stdout=theirs) as following:
        os.close(theirs)
        read_until(ours, b"Following")
        forge.append("s", prompt("second"))
        shown = read_until(ours, b"first")
        following.terminate()
    os.close(ours)
    assert shown.index("\x1b[H\x1b[J") < shown.index("second") < shown.index("first")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("singals", "`forge-cli signals`"), ("daemon stpo", "`stop`"), ("signals --limt=3", "`--limit`"),
     ("search x --kind promt", "`prompt`"), ("signals --limit x", "--help"),
     ("stop", "`forge-cli daemon stop`"), ("daemon status", "`forge-cli status`"), ("version", "--version"),
     ("--all sessions", "`forge-cli sessions --all`"), ("signals 8b", "`--session 8b`"), ("completion", "bash, zsh")],
)  # fmt: skip
def test_a_mistyped_word_gets_a_suggestion(forge, typed, meant):
    assert meant in forge.error(*typed.split(), status=2)["nextAction"]


def test_words_after_two_dashes_are_not_options(forge):
    forge.append("s", prompt("use --force --json here"))
    assert len(forge.json("search", "--all", "--limit=1", "here")["hits"]) == 1
    assert (
        "--force"
        in json.loads(forge.run("search", "--json", "use", "--all", "--", "--force").stdout)["hits"][0]["snippet"]
    )


def test_bash_completes_commands_options_and_choices(forge):
    script = forge.run("completion", "bash").stdout
    cases = {"sign": "signals", "signals --fol": "--follow", "daemon sto": "stop", "setup cl": "claude"}
    for typed, completed in cases.items():
        line = f"COMP_WORDS=(forge-cli {typed}); COMP_CWORD={len(typed.split())}"
        asking = f'{script}\n{line}\n$(complete -p forge-cli | sed "s/.*-F //; s/ .*//"); echo "${{COMPREPLY[@]}}"'
        done = subprocess.run([shutil.which("bash")], input=asking, capture_output=True, text=True)
        assert done.stdout.split() == [completed], done.stderr


def test_a_character_that_the_locale_lacks_is_escaped(forge):
    forge.append("s", prompt("Fix the café"))
    done = forge.run("show", "--session", "s", env={"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0 and "> Fix the caf\\xe9" in done.stdout
