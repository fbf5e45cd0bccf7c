"""Who may use the dashboard, and how it starts and ends."""

import json
import signal
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

import psutil
import pytest

from tests.support.dashboard import Dashboard, recurring
from tests.support.forge import ROOT, eventually, prompt


def test_only_a_request_with_the_token_the_host_and_no_foreign_origin_is_answered(forge):
    recurring(forge, forge.home)
    with Dashboard(forge) as ui:
        assert b"What should I keep?" in urllib.request.urlopen(ui.url).read()
        assert {each.laddr.ip for each in psutil.Process(ui.process.pid).net_connections()} == {"127.0.0.1"}
        dismiss = ui.get("/inbox").action("/dismiss")
        refused = [
            *(ui.open(path) for path in ("/", "/inbox", "/revision", "/static/live.js", "/nothing", "/?token=")),
            *(ui.open(f"/?token={token}") for token in (ui.token[:-1], ui.token + "x", "%C3%A9", "%FF")),
            ui.open("/", Cookie=f"token={ui.token}"),
            ui.open(dismiss.replace(ui.token, "guess"), {}),
            *(ui.open(ui.path("/"), Host=host) for host in (f"example.test:{ui.port}", "127.0.0.1", "")),
            *(ui.open(dismiss, {}, Origin=origin) for origin in ("http://example.test", "null", "http://127.0.0.1:1")),
        ]
        assert {page.status for page in refused} == {403}
        assert not any(ui.token in page.html for page in refused)
        assert forge.call("lessons")["counts"]["dismissed"] == 0

        allowed = ui.open(dismiss, {}, Host=f"localhost:{ui.port}", Origin=f"http://localhost:{ui.port}")
        assert forge.call("lessons")["counts"]["dismissed"] == 1
        for page in (allowed, refused[0], ui.get("/static/live.js"), ui.get("/nothing")):
            policy = page.headers["content-security-policy"]
            assert ("default-src 'none'" in policy, "unsafe" in policy, "set-cookie" in page.headers) == (
                True, False, False
            )  # fmt: skip


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_the_browser_gets_a_private_file_and_never_the_token(forge, ending):
    browser = forge.write("bin/browser", b'#!/bin/sh\necho chatter; echo "$@" > "$HOME/opened"\n')
    browser.chmod(0o755)
    ui = Dashboard(forge, "--json", env={"BROWSER": str(browser)})
    opened = forge.home / "opened"
    launcher = Path(eventually(lambda: opened.exists() and opened.read_text()).strip().removeprefix("file://"))
    assert (ui.token in str(launcher), ui.url in launcher.read_text()) == (False, True)
    assert launcher.stat().st_mode & 0o077 == 0
    ui.get("/")
    # A client in the middle of a request must not keep it alive.
    with socket.create_connection(("127.0.0.1", ui.port)) as idle:
        headers = f"Host: 127.0.0.1:{ui.port}\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: 9"
        idle.sendall(f"POST {ui.path('/draft')} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        ui.get("/revision")
        ui.process.send_signal(ending)
        assert ui.process.communicate(timeout=20) == (b"", b"")
    assert (ui.process.returncode, launcher.exists()) == (130, False)


def test_a_port_can_be_chosen_and_a_taken_one_is_explained(forge):
    with Dashboard(forge) as first:
        assert forge.error("ui", "--no-open", "--port", first.port)["code"] == "port_unavailable"
    assert forge.error("ui", "--port", 70000, status=2)["code"] == "usage"
    with Dashboard(forge, "--no-open", "--port", first.port) as second:
        assert (second.get("/").status, first.get("/").status) == (200, 403)


def test_the_revision_moves_with_the_log_and_asking_for_it_starts_no_daemon(forge):
    with Dashboard(forge) as ui:
        before = ui.get("/revision").html
        assert f'data-revision="{json.loads(before)["revision"]}"' in ui.get("/").html
        forge.append("s", prompt())
        assert ui.get("/revision").html != before
        forge.stop()
        assert json.loads(ui.get("/revision").html)["error"]["code"] == "not_running"
        assert "1 session" in ui.get("/sessions").text


def test_the_wheel_holds_every_template_and_static_file():
    listing = "from hatchling.builders.wheel import WheelBuilder as B\n"
    listing += "for file in B('.').recurse_included_files(): print(file.distribution_path)"
    shipped = subprocess.check_output([sys.executable, "-c", listing], cwd=ROOT, text=True).split()
    files = [path for folder in ("templates", "static") for path in (ROOT / "cli/dashboard" / folder).iterdir()]
    assert files
    assert {f"forge/{path.relative_to(ROOT)}" for path in files} <= set(shipped)
