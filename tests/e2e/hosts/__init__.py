"""How to configure and run each real host without an account, and how its model calls a tool.

Each module here is named after a host, and its `DRIVER` is a subclass of `Host`.
"""

import os
import subprocess

from tests.e2e.model import Model
from tests.support.forge import ROOT

INSTALLED = ROOT / ".venv/hosts"
BIN = INSTALLED / "node_modules/.bin"
PATH = f"{INSTALLED}/node/bin:{os.environ['PATH']}"  # with the Node.js that `make e2e` adds to an old one
SUMMARY = "Some work was done."


class Host:
    name: str
    full_context: int  # makes it compact
    brief_delay = 0  # requests between a compaction and the brief
    lists_descriptions = True

    def __init__(self, forge, project):
        self.forge, self.project, self.model = forge, project, Model(self.aside)
        self.env = forge.env | {"PATH": PATH, "SHELL": "/bin/bash", "TMPDIR": str(forge.home)}
        self.configure()

    def run(self, *command):
        options = {"env": self.env, "cwd": self.project, "stdin": subprocess.DEVNULL, "timeout": 120}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == 0, done
        return done.stdout

    def after_setup(self):
        pass

    def before_mcp(self):
        return []
