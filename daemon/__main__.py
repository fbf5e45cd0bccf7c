"""`python -m forge.daemon`: leave the caller, and report on stdout one line, the error or `null`."""

import gc
import json
import os
import sys

from forge.config.errors import ForgeError
from forge.config.paths import Home


def report(error: ForgeError | None = None) -> None:
    try:
        print(json.dumps(error and error.to_json()), flush=True)
    except BrokenPipeError:
        pass  # The caller was interrupted while it waited.
    finally:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


if os.fork():
    os._exit(0)
gc.disable()  # Loading makes little garbage, and looking for it took a sixth of the start. `run` enables it again.
from forge.daemon.app import run  # noqa: E402

try:
    run(Home(), on_ready=report, wait_seconds=30)
except ForgeError as refusal:
    report(refusal)
