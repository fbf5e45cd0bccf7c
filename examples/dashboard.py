"""Serves the dashboard on made-up sessions in a throwaway folder. With a file name, saves a screenshot instead."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import shop

from forge.events.client import Client

FORGE_CLI = [sys.executable, "-m", "forge.cli"]


def screenshot(url: str, file: Path) -> None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 820})
        page.goto(url)
        page.screenshot(path=file)


picture = Path(sys.argv[1]).absolute() if sys.argv[1:] else None
with tempfile.TemporaryDirectory() as folder:
    # With a HOME of its own, the daemon sees none of your transcripts, and skills go nowhere else.
    path = os.environ.get("PATH", os.defpath)
    os.environ.clear()
    os.environ.update(HOME=folder, FORGE_HOME=f"{folder}/forge", LANG="C.UTF-8", PATH=path)
    (project := Path(folder).resolve() / "shop").mkdir()
    try:
        with Client() as client:
            shop.record(client, str(project))
        with subprocess.Popen([*FORGE_CLI, "ui", "--no-open", "--json"], cwd=project, stdout=subprocess.PIPE) as server:
            try:
                url = json.loads(server.stdout.readline())["url"]
                if picture:
                    screenshot(url, picture)
                else:
                    print(f"Open {url}\nCtrl-C stops it and removes the demo data.", flush=True)
                    with suppress(KeyboardInterrupt):
                        server.wait()
            finally:
                server.terminate()
    finally:
        subprocess.run([*FORGE_CLI, "daemon", "stop"], stdout=subprocess.DEVNULL, check=True)
