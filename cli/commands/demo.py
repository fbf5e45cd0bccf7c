"""A place to try forge: a shell with a HOME of its own, in which some made-up sessions have been recorded."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from forge.actions.workspace import Workspace
from forge.events.operation import Command, operation

_PASSED_ON = ("TERM", "LANG", "LC_ALL", "TZ", "COLUMNS", "NO_COLOR", "PYTHONPATH")
_WELCOME = """\
This shell is in a made-up project, with a home folder and a daemon of its own.
Try `forge-cli lessons`. When you `exit`, all of it is removed."""


@operation(command=Command("demo", "try forge on made-up sessions, in a throwaway shell"))
def demo(workspace: Workspace) -> None:
    from forge.cli.commands.demo_story import event_lines

    for ending in (signal.SIGHUP, signal.SIGTERM):  # Closing the terminal cleans up too.
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="forge-demo-") as folder:
        home = os.path.realpath(folder)
        (project := Path(home, "shop")).mkdir()
        (project / "AGENTS.md").write_text("# Shop\n\nPrices are in cents.\n", encoding="utf-8")
        # Nothing is inherited that could lead to the user's own transcripts, settings or session.
        env = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", ""), os.defpath])
        env |= {"HOME": home, "PATH": path, "PS1": "demo$ ", "BASH_SILENCE_DEPRECATION_WARNING": "1"}

        def forge_cli(*words: str, given: bytes = b"") -> None:
            command = [sys.executable, "-m", "forge.cli", *words]
            subprocess.run(command, input=given, env=env, cwd=home, stdout=subprocess.DEVNULL, check=True)

        try:
            for session, lines in event_lines(str(project)):
                forge_cli("emit", "--session", session, given=lines)
            print(_WELCOME, flush=True)
            # Commands that are piped in are echoed, so that the output reads as a session would.
            shell = ["bash", "--norc"] if shutil.which("bash", path=path) else ["sh"]
            subprocess.run([*shell, *["-v"] * (not sys.stdin.isatty())], env=env, cwd=project, check=False)
        finally:
            forge_cli("daemon", "stop")
