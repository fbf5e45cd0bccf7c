"""The user's own check that a mirror of the skills is in step. It only reports."""

import os
import re
import shutil

from forge.actions.runner import run

_SECONDS = 60
_COUNT = re.compile(r"有漂移（(\d+) 项）|drift\D{0,3}(\d+)", re.I)
_REASONS = {2: "a path is missing", 3: "the sources conflict"}


def check(script: str, seconds: float = _SECONDS) -> tuple[str, str | None]:
    """The state (off, clean, drift or unavailable), and a warning unless all is well."""
    if not script:
        return "off", None
    command = [os.path.expanduser(script)]
    if script.lower().endswith(".ps1"):
        command = [shutil.which("pwsh") or "powershell.exe", "-NoProfile", "-File", *command, "-Check", "-Quiet"]
    status, output = run(command, seconds)
    found = _COUNT.search(output)
    count = int(found[1] or found[2]) if found else None
    if status == 0 or (status == 1 and count == 0):
        return "clean", None
    if status == 1:
        return "drift", f"the mirror has drifted ({'count unknown' if count is None else f'items: {count}'})"
    reason = output if status is None else _REASONS.get(status, f"it exited with {status}")
    return "unavailable", f"the mirror check is unavailable, so the mirror is unverified: {reason}"
