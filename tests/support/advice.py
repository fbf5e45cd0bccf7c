"""A project whose sessions give it one piece of confirmed advice."""

import subprocess
import time

from tests.support.forge import event, prompt, ran, step

ZSH = "the shell is zsh"
FAILURE = ran("1", "grep -r needle --include=*.py .", "zsh: no matches found: --include=*.py", 1)


def make_project(forge, name="project"):
    subprocess.run(["git", "init", "-q", folder := forge.home / name], check=True)
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    subprocess.run(["git", "-C", folder, *identity, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
    return folder


def worked_in(forge, project, *names, ago=0, calls=None, host="claude"):
    events = [
        event("session/start", cwd=str(project), host=host),
        prompt(),
        *(calls or ran("1")),
        step(),
        event("turn/end"),
    ]
    for name in names:
        forge.append(name, *(each | {"time": time.time_ns() // 1_000_000 - ago} for each in events))


def failed_in(forge, project, *names, **more):
    worked_in(forge, project, *names, calls=FAILURE, **more)
