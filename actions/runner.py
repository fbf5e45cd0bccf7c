"""Runs another program within bounds."""

import os
import signal
import subprocess
import tempfile
from contextlib import suppress
from typing import NamedTuple

_KEPT_BYTES = 64 * 1024


class Ran(NamedTuple):
    status: int | None  # None if it did not run to an end
    output: str  # its start, or why it did not run to an end


def run(command: list[str], seconds: float, stdin: bytes = b"") -> Ran:
    # Output goes to a file, so that a child that it leaves behind cannot hold a pipe open.
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=output, stderr=output, start_new_session=True
            )
        except OSError as error:
            return Ran(None, f"it could not be started ({error.strerror})")
        try:
            process.communicate(stdin, seconds)
        except subprocess.TimeoutExpired:
            return Ran(None, f"it did not end within {seconds:g} s")
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        if process.returncode < 0:
            return Ran(None, f"it was ended by signal {-process.returncode}")
        output.seek(0)
        return Ran(process.returncode, output.read(_KEPT_BYTES).decode(errors="replace"))
