import json
import os
import resource
import shutil
import signal
import stat
import threading
from contextlib import suppress

import pytest

from forge.config.paths import Home
from forge.events import locks
from forge.events.client import Client, ForgeError, sync
from tests.support.forge import ROOT, eventually, prompt, request
from tests.support.transcripts import Claude


def test_twenty_clients_at_once_get_one_daemon(forge):
    clients = [forge.popen("daemon", "start", "--json") for _ in range(20)]
    assert len({json.loads(client.communicate()[0])["pid"] for client in clients}) == 1
    assert (forge.folder / "forge.log").read_text().count("started") == 1
    assert forge.error("daemon", "run")["code"] == "already_running"


def test_status_and_stop_start_no_daemon(forge):
    assert forge.json("daemon", "stop") == {"running": False, "stopped": False}
    assert not forge.json("status")["running"]
    forge.append("s", prompt())
    forge.json("daemon", "stop")
    status = forge.json("status")
    assert (status["running"], status["pid"], status["position"]) == (False, None, 1)


def test_only_the_user_can_reach_the_files(forge):
    forge.folder.mkdir(mode=0o755)
    forge.append("s", prompt())
    assert stat.S_IMODE(forge.folder.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in forge.folder.iterdir()} == {0o600}


def test_a_home_too_long_for_a_socket_address_works(new_forge, tmp_path):
    assert new_forge(tmp_path / ("long" * 40)).append("s", prompt())["appended"] == 1


def test_a_daemon_whose_folder_is_deleted_stops(forge, tmp_path):
    forge.start_by_command()
    os.link(forge.folder / "daemon.lock", tmp_path / "lock")
    shutil.rmtree(forge.folder)
    with locks.locked(str(tmp_path / "lock")):
        assert not forge.folder.exists()


def test_a_newer_client_replaces_the_daemon_and_an_older_one_does_not(forge, monkeypatch):
    pid = forge.start_by_command()
    forge.append("s", prompt())
    monkeypatch.setattr(sync, "VERSION", "0.0.1")
    with Client() as client:
        assert client.call("hello")["pid"] == pid
    monkeypatch.setattr(sync, "VERSION", "99.0.0")
    with Client() as client:
        assert client.call("hello")["pid"] != pid
        assert client.call("status")["position"] == 1


def test_sigterm_answers_all_that_was_taken_and_leaves_no_socket(forge):
    daemon = forge.popen("daemon", "run")
    eventually((forge.folder / "forge.sock").exists)
    answered = 0
    with forge.connect() as wire:

        def flood():
            with suppress(OSError):
                for number in range(100_000):
                    wire.socket.sendall(request("append", session="s", events=[prompt(id=str(number))]))

        sender = threading.Thread(target=flood)
        sender.start()
        with suppress(ConnectionResetError):
            while wire.receive():
                if (answered := answered + 1) == 50:
                    daemon.send_signal(signal.SIGTERM)
        sender.join()
    assert daemon.wait(30) == 0
    assert not (forge.folder / "forge.sock").exists()
    assert len(forge.events()) == answered


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_appends_are_refused_while_the_disk_takes_no_more_and_work_again_afterwards(forge):
    pid = forge.start_by_command()
    forge.append("s", prompt("before"))
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (512 * 1024, resource.RLIM_INFINITY))
    large = [prompt(os.urandom(40_000).hex(), id=str(number)) for number in range(30)]
    with pytest.raises(ForgeError) as refusal:
        forge.append("s", *large)
    assert "space" in refusal.value.next_action
    assert forge.turns("s", "prompt") == [("before",)]
    assert forge.call("status")["problems"]

    resource.prlimit(pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert forge.append("s", *large) == {"position": 31, "appended": 30, "duplicates": 0}
    assert (forge.call("hello")["pid"], forge.call("status")["problems"]) == (pid, [])


def test_a_daemon_gives_way_when_its_code_is_moved_and_stops_when_it_is_uninstalled(forge, tmp_path):
    shutil.copytree(ROOT / ".dev/forge", tmp_path / "old/forge")
    (tmp_path / "old/forge_sessions-1.dist-info").mkdir()
    forge.env["PYTHONPATH"] = str(tmp_path / "old")
    first = forge.popen("daemon", "run")
    eventually((forge.folder / "forge.sock").exists)
    forge.env["PYTHONPATH"] = str((tmp_path / "old").rename(tmp_path / "new"))
    assert forge.start_by_command() != first.pid
    assert "moved" in first.communicate(timeout=30)[1].decode() and first.returncode == 1

    (tmp_path / "new/forge_sessions-1.dist-info").rmdir()
    eventually(lambda: not locks.is_held(str(forge.folder / "daemon.lock")))


def test_an_answer_from_before_the_first_scan_has_ended_says_so(forge):
    Claude("s").turn("one").write(forge)
    forge.folder.mkdir()
    with locks.locked(Home(forge.folder).restore_lock):  # The first scan waits for this.
        forge.start_by_command()
        asked = [forge.popen(*words.split(), "--json") for words in ("sessions --all", "lessons", "show --session s")]
        (listed, warning), (lessons, _), (missing, _) = (each.communicate() for each in asked)
    assert json.loads(listed)["sessions"] == [] and b"still reading" in warning
    assert all("still reading" in json.loads(each)["incomplete"] for each in (listed, lessons))
    assert "still reading" in json.loads(missing)["error"]["nextAction"]
    eventually(lambda: "incomplete" not in forge.call("sessions", all=True))
    assert forge.sessions().keys() == {"s"}
