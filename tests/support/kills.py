"""kill -9 of a program that is at work, or of its daemon."""

import os
import signal
import subprocess
import sys
import time


def killed_at_work(forge, chance, code):
    """Runs a program that prints what is acknowledged, and kills it or the daemon. Gives those numbers."""
    pid = forge.start()
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", code], env=forge.env, **quiet) as program:
        first = program.stdout.readline()
        time.sleep(chance.random() * 0.03)
        forge.kill(pid) if chance.random() < 0.5 else os.kill(program.pid, signal.SIGKILL)
        printed = [int(first), *map(int, program.stdout.read().split())]
    forge.start()
    return printed
