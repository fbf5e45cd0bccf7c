"""A machine that gives less than it should. The limits are real, inside namespaces that belong to the test."""

import os
import shutil
import subprocess
import time

import pytest

from tests.support.clock import set_back
from tests.support.forge import CLI, eventually, lines, prompt
from tests.support.transcripts import Claude


@pytest.fixture
def inside(forge):
    """Moves forge's commands into their own user and mount namespaces, and gives a way to run shell lines there."""
    if not shutil.which("nsenter") or subprocess.run(["unshare", "-Urm", "true"], capture_output=True).returncode:
        pytest.skip("needs user namespaces")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "-Urm", "sh", "-c", "echo; cat"], **pipes) as holder:
        holder.stdout.readline()
        enter = [shutil.which("nsenter"), "--preserve-credentials", "-U", "-m", "-t", str(holder.pid)]
        forge.command = [*enter, *CLI]
        forge.folder.mkdir()
        yield lambda line: subprocess.run([*enter, "sh", "-c", line, "sh", forge.folder], check=True)
        forge.run("daemon", "stop")


def titles(forge):
    return {session["id"]: session["turns"] for session in forge.json("sessions", "--all")["sessions"]}


def test_a_full_disk_refuses_clearly_and_loses_nothing(forge, inside):
    inside('mount -t tmpfs -o size=4m none "$1"')
    forge.json("emit", "--session", "before", stdin=lines([prompt()]))
    forge.json("search", "go", "--all")
    inside('cat /dev/zero > "$1/filler" 2>/dev/null; true')
    large = lines([prompt(os.urandom(40_000).hex(), id=str(number)) for number in range(10)])
    assert forge.error("emit", "--session", "large", stdin=large)["code"] == "disk_full"
    Claude("tailed").turn(os.urandom(40_000).hex()).write(forge)
    assert forge.error("import")["code"] == "disk_full"
    assert titles(forge) == {"before": 1}
    assert "full" in " ".join(forge.json("status")["problems"])
    assert forge.run("hook", "claude", stdin=b"{}").returncode == 0

    forge.json("daemon", "stop")
    inside('cat /dev/zero >> "$1/filler" 2>/dev/null; true')
    assert titles(forge) == {"before": 1}

    inside('rm "$1/filler"')
    assert forge.json("emit", "--session", "large", stdin=large)["appended"] == 10
    eventually(lambda: titles(forge) == {"before": 1, "large": 10, "tailed": 1})
    assert forge.json("doctor")["ok"]


def test_a_read_only_folder_answers_queries_and_refuses_to_record(forge, inside):
    forge.json("emit", "--session", "before", stdin=lines([prompt("findable")]))
    hits = forge.json("search", "findable", "--all")
    forge.json("daemon", "stop")
    inside('mount --bind "$1" "$1" && mount -o remount,bind,ro "$1"')
    assert titles(forge) == {"before": 1}
    assert forge.json("search", "findable", "--all") == hits
    assert "Read-only" in forge.error("emit", "--session", "s", stdin=lines([prompt()]))["message"]
    body = forge.write("body.md", b"Advice.")
    assert forge.error("commit", "a-skill", "--description", "d", "--body-file", body)["code"] == "daemon_unavailable"
    assert not list(forge.home.glob("**/SKILL.md"))
    assert forge.run("hook", "claude", stdin=b"{}").returncode == 0


@pytest.mark.parametrize("limit", ["max_inotify_watches", "max_inotify_instances"])
def test_without_inotify_transcripts_are_still_followed_and_status_says_why(forge, inside, limit):
    inside(f"echo 0 > /proc/sys/user/{limit}")
    log = Claude("s").turn("one")
    log.write(forge)
    assert titles(forge) == {"s": 1}
    log.turn("two").write(forge)
    eventually(lambda: titles(forge) == {"s": 2})
    assert "cannot watch" in " ".join(forge.json("status")["problems"])
    inside(f"echo 100 > /proc/sys/user/{limit}")
    eventually(lambda: forge.json("status")["problems"] == [])


def test_a_clock_that_jumps_back_changes_no_order(forge):
    set_back(forge, 0)
    forge.configure("tail = false")
    body = forge.write("body.md", b"Advice.")
    Claude("read").turn("one").turn("two").write(forge)
    forge.append("sent", prompt("first"))
    forge.call("import", again=True)
    forge.json("commit", "t", "--kind=tool", "--tool-name=t", "--tool-plugin=p", "--description=d", "--body-file", body)

    set_back(forge, 86400)
    forge.append("sent", prompt("second"))
    assert forge.events(session="sent")[-1]["time"] < (time.time() - 80_000) * 1000
    assert forge.turns("sent", "prompt") == [("first",), ("second",)]
    Claude("read").turn("one").write(forge)
    forge.call("import", again=True)
    assert len(forge.turns("read")) == 1
    assert forge.json("tools", "t", "--status", "forged")["tools"][0]["status"] == "forged"
    before = forge.views()
    forge.call("rebuild")
    assert forge.views() == before
