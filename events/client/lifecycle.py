"""Starting the daemon. It holds `daemon.lock` for as long as it lives."""

import json
import os
import select
import subprocess
import sys

from forge.config.errors import ForgeError
from forge.config.paths import Home
from forge.events.client.wire import unavailable

_PATIENCE_SECONDS = 60


def spawn(home: Home) -> None:
    """Start a daemon and return once it accepts connections. It reports on a pipe why it could not."""
    command = [sys.executable, "-P", "-m", "forge.daemon"]
    environment = dict(os.environ)
    environment |= {"FORGE_HOME": home.root} if home.chosen else {}
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, env=environment, cwd="/", stdin=quiet, stdout=subprocess.PIPE, stderr=quiet, start_new_session=True
    ) as launcher:
        assert launcher.stdout
        answered, _, _ = select.select([launcher.stdout], [], [], _PATIENCE_SECONDS)
        report = launcher.stdout.readline() if answered else b""
    if not report:
        raise unavailable("it ended or hung while starting")
    if error := json.loads(report):
        raise ForgeError.from_json(error)
