import json
import shutil
import subprocess
from importlib import import_module

import pytest
from playwright.sync_api import expect, sync_playwright

from forge.config.hosts import NAMES
from tests.support.dashboard import Dashboard

expect.set_options(timeout=20_000)


@pytest.fixture
def ui(forge):
    with Dashboard(forge) as dashboard:
        yield dashboard


@pytest.fixture
def page(ui):
    """Fails the test if a script raised, the policy blocked something, or anything came from elsewhere."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert chromium, "Install Chromium, as with `apt install chromium`."
    faults = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 1280, "height": 720})
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
        own = (f"http://127.0.0.1:{ui.port}/", "file:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        yield page
    assert faults == []


@pytest.fixture(params=NAMES)
def host(request, forge):
    links = json.loads(subprocess.check_output(["ip", "-json", "link", "show", "up"]))
    if [link["ifname"] for link in links if "ifname" in link] != ["lo"]:
        pytest.exit("The hosts would reach their vendors. Run `make e2e`.", 1)
    project = forge.home / "project"
    subprocess.run(["git", "init", "-q", project], check=True)
    (project / "check.sh").write_text(
        "test -d generated || { echo 'error: generated: No such file or directory' >&2; exit 3; }"
    )
    host = import_module(f"tests.e2e.hosts.{request.param}").DRIVER(forge, project)
    yield host
    host.model.shutdown()
