"""Listens on loopback, opens the browser, and serves until interrupted."""

import logging
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from types import FrameType

import uvicorn

from forge.actions.runner import without_session
from forge.cli.dashboard import app, rendering
from forge.cli.dashboard.guard import Guard
from forge.cli.dashboard.quota import QuotaCache
from forge.cli.dashboard.visit import Site
from forge.config.errors import ForgeError
from forge.events.client import Client


def serve(cwd: str, port: int, open_browser: bool, announce: Callable[[str], None]) -> None:
    with Client() as client:
        client.call("hello")
    site = Site(cwd, secrets.token_urlsafe(24), QuotaCache(cwd))
    # Being told to end must also remove the launcher, and stop a question to the expert.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    with _listener(port) as listener, site.quota:
        port = listener.getsockname()[1]
        url = f"http://127.0.0.1:{port}/?token={site.token}"
        guarded = Guard(app.create(site), site.token, port)
        config = uvicorn.Config(
            guarded, lifespan="off", ws="none", log_level="error", access_log=False, proxy_headers=False
        )
        rendering.compile_templates()
        with _opened(url, client.home.root) if open_browser else nullcontext():
            announce(url)
            _Server(config).run([listener])


def _listener(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        message = f"cannot listen on port {port}: {os.strerror(error.errno or 0)}"
        raise ForgeError("port_unavailable", message, "Choose another --port, or give none.") from None


@contextmanager
def _opened(url: str, folder: str) -> Iterator[None]:
    """Any user can read a browser's command line, so it gets a private file that leads on to the address."""
    with tempfile.NamedTemporaryFile("w", prefix="dashboard-", suffix=".html", dir=folder) as launcher:
        launcher.write(rendering.render("launcher", url=url))
        launcher.flush()
        # In a session of its own the browser outlives Ctrl-C, and without TERM it is not one for the terminal.
        subprocess.Popen(
            [sys.executable, "-P", "-m", "webbrowser", "-t", Path(launcher.name).as_uri()],
            env={name: value for name, value in without_session(os.environ).items() if name != "TERM"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        yield


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Wait for no request, and say nothing of those that are cut short."""
        logging.disable()
        self.force_exit = True
        super().handle_exit(sig, frame)
