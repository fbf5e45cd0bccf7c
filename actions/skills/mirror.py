"""The user's own check that a mirror of the skills is in step. It only reports."""

import os
import re
import shutil

from forge.actions.runner import Bounds, run

_SECONDS = 60
_COUNT = re.compile(r"有漂移（(\d+) 项）|drift\D{0,3}(\d+)", re.I)
# Interpreters exit 1 on an uncaught error too, so only what they print tells a crash from drift.
_CRASH = re.compile(
    r"^Traceback \(most recent call last\)|^ +File \".+\", line \d+"  # Python
    r"|^ +at .+:\d+:\d+\)?$|^\S+:\d+:in [`']"  # Node.js, Ruby
    r"|FullyQualifiedErrorId|^\S*Line \|"  # PowerShell
    r"|: (?:line )?\d+: .*(?:not found|unbound variable|parameter not set|[Ss]yntax error)",  # shells
    re.M,
)
_REASONS = {2: "a path is missing", 3: "the sources conflict"}


def check(script: str, seconds: float = _SECONDS) -> tuple[str, str | None]:
    """The state (off, clean, drift or unavailable), and a warning unless all is well."""
    if not script:
        return "off", None
    command = [os.path.expanduser(script)]
    if script.lower().endswith(".ps1"):
        command = [shutil.which("pwsh") or "powershell.exe", "-NoProfile", "-File", *command, "-Check", "-Quiet"]
    ran = run(command, Bounds(seconds))
    status, output = ran.status, ran.reason or ran.output
    if status == 1 and _CRASH.search(output):
        status, output = None, "it crashed; run it to see why"
    found = _COUNT.search(output)
    count = int(found[1] or found[2]) if found else None
    if status == 0 or (status == 1 and count == 0):
        return "clean", None
    if status == 1:
        return "drift", f"the mirror has drifted ({'count unknown' if count is None else f'items: {count}'})"
    reason = output if status is None else _REASONS.get(status, f"it exited with {status}")
    return "unavailable", f"the mirror check is unavailable, so the mirror is unverified: {reason}"
