"""The files that a call reads or edits, as it names them. Every imported call comes here, so this is only a glance."""

import re

from forge.events.model import Data
from forge.projections.calls import vocabulary
from forge.projections.calls.shell import Step, steps_of
from forge.projections.calls.vocabulary import READERS

_EDITING = re.compile(r"edit|write|patch|replace|create", re.I)
_SEARCHING = re.compile(r"grep|glob|search|list|^ls$", re.I)
_FILE_NAME = re.compile(r"(?!-)[\w~./@+-]*\w\.[A-Za-z]\w*|(?:[\w.-]*/)*[A-Z][a-z]+file")
# Spares most commands the splitting into words, which an import would feel.
_READS_A_FILE = re.compile(rf"[;&(]\s*(?:{'|'.join(READERS)}) ")
_PATCHED = re.compile(r"^\*\*\* (?:Add|Update) File: (.+)$", re.M)


def files_of(call: Data) -> list[tuple[str, bool]]:
    """The files that a call reads or edits, each with whether it edits it."""
    command = call["input"].get("command")
    return command_files(command) if isinstance(command, str) else tool_files(call)


def command_files(command: str) -> list[tuple[str, bool]]:
    if "*** Begin Patch" in command:
        return [(path.strip(), True) for path in _PATCHED.findall(command)]
    if not _READS_A_FILE.search(f";{command[:400]}"):
        return []
    return [
        (path, vocabulary.edits_files(step))
        for step in first_steps(command)
        if step.program in READERS
        for path in filter(_FILE_NAME.fullmatch, step.arguments)
    ]


def tool_files(call: Data) -> list[tuple[str, bool]]:
    name, given = call["name"], call["input"]
    paths = given.get("paths") or _PATCHED.findall(str(given.get("text", ""))) or [given.get("path")]
    if not isinstance(paths, list) or _SEARCHING.search(name):
        return []
    return [(path, bool(_EDITING.search(name))) for path in paths if isinstance(path, str)]


def first_steps(command: str) -> list[Step]:
    """Of the start of its first line, which is all that a brief shows, and quick to parse."""
    return steps_of(command.lstrip()[:400].partition("\n")[0])
