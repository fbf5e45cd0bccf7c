"""`skills edit`: the next version of a skill, forge's or not, from the one that the hosts have."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from forge.actions.files import file_errors, read_if_there, read_text
from forge.actions.skills import document, revising, scripts
from forge.actions.skills.commit import Committed, commit
from forge.actions.skills.copies import TEXT
from forge.actions.skills.history import Name, Scope
from forge.actions.skills.rules import Draft
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError, UsageError
from forge.events.operation import Cli, operation


@operation(command="skills edit", writes=True)
def edit(
    workspace: Workspace,
    name: Name,
    scope: Scope = None,
    body_file: Annotated[str | None, Cli("the new body or SKILL.md; - for stdin (default: your editor)", "F")] = None,
    description: Annotated[str | None, Cli("the new description", "D")] = None,
    script_files: Annotated[Sequence[str], Cli("add or replace this script; may be repeated", "F", "--script")] = (),
    lesson: Annotated[str, Cli("the error that the change should prevent", "ID")] = "",
) -> Committed:
    added = scripts.read(workspace, script_files)
    if body_file is not None or description is not None or added:
        text = None if body_file is None else read_text(body_file)
        return save(workspace, name, scope, text, description, added, lesson)
    current = revising.current(workspace, name, scope)
    file = _edited(current.files[TEXT])
    if read_if_there(file) == current.files[TEXT]:
        file.unlink()
        return Committed(name=name, kind=current.kind, session=None, turns=[], warnings=[], path="", paths=[])
    try:
        saved = save(workspace, name, scope, read_text(str(file)), lesson=lesson)
    except ForgeError as error:
        again = f"Your text is in {file}; correct it, and give it with --body-file."
        raise ForgeError(error.code, error.message, again) from None
    file.unlink()
    return saved


def save(
    workspace: Workspace,
    name: str,
    scope: str | None,
    text: str | None,
    description: str | None = None,
    added: dict[str, str] | None = None,
    lesson: str = "",
) -> Committed:
    """`text` is a body, or a whole SKILL.md. What is None stays as it is."""
    current = revising.current(workspace, name, scope)
    values, body = document.as_hosts_read(current.files[TEXT].decode(errors="replace") if text is None else text)
    described = str(values.get("description") or "")
    description = described or current.description if description is None else description
    draft = Draft(name, description, body, current.kind, current.scope, lesson=lesson, scripts=added or {}, edits=True)
    draft.front_matter = document.front_matter(text or "")
    return commit(workspace, draft, [])


def _edited(text: bytes) -> Path:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("vi" if sys.stdin.isatty() else "")
    if not editor:
        raise UsageError("there is no editor to open", "Give --body-file, --description or --script, or set EDITOR.")
    with file_errors(), tempfile.NamedTemporaryFile(prefix="SKILL-", suffix=".md", delete=False) as file:
        file.write(text)
    # It needs the terminal, which the runner gives to no program. As for git, the variable is a shell's words.
    if status := subprocess.call(f"{editor} {shlex.quote(file.name)}", shell=True):
        os.unlink(file.name)
        raise ForgeError("editor_failed", f"the editor exited with {status}", "Nothing was changed.")
    return Path(file.name)
