"""The files that a call shows to the agent. A workflow's gate rests on this, so it follows the whole command."""

import os
import re
from collections.abc import Iterator

from forge.events.model import Data
from forge.projections.calls.shell import steps_of
from forge.projections.calls.vocabulary import READERS, folder_of

_PRINTERS = READERS | {"more", "tac", "batcat"}
_MAY_PRINT = re.compile(rf"\b(?:{'|'.join(_PRINTERS)})\b")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_IN_PLACE = re.compile(r"--in-place|-[A-Za-z]*i")
_ESCAPE = re.compile(r"\\(\W)")


def paths_read(call: Data, cwd: str) -> Iterator[str]:
    given = call["input"]
    folder = os.path.join(cwd, folder_of(given))
    command = given.get("command")
    if command == "view" or {"read", "view"} & {word.lower() for word in _WORD.findall(call["name"])}:
        for named in (given.get(key) for key in ("path", "file_path", "paths", "include")):
            paths = named if isinstance(named, list) else [named]
            yield from (os.path.join(folder, path) for path in paths if isinstance(path, str))
    elif isinstance(command, str) and _MAY_PRINT.search(command):
        for step in steps_of(command):
            words = (_ESCAPE.sub(r"\1", word) for word in step.arguments if word[:1] != "-" and "\0" not in word)
            operands = list(map(os.path.expanduser, words))
            edits = step.program == "sed" and any(map(_IN_PLACE.match, step.arguments))
            if step.program == "cd" and operands:
                folder = os.path.join(folder, operands[0])
            elif step.program in _PRINTERS and not (step.writes or edits):
                yield from (os.path.join(folder, word) for word in operands)
