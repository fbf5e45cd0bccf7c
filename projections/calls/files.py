"""The files that a call reads or edits."""

import os
import re
from collections.abc import Iterator

from forge.events.hosts.calls import patched
from forge.events.hosts.tools import Call, Edit, Read, Shell
from forge.projections.calls import vocabulary
from forge.projections.calls.shell import Clause, clauses_of
from forge.projections.calls.vocabulary import READERS

_FILE_NAME = re.compile(r"(?!-)[\w~./@+-]*\w\.[A-Za-z]\w*|(?:[\w.-]*/)*[A-Z][a-z]+file")
# Spares most commands the splitting into words, which an import would feel.
_READS_A_FILE = re.compile(rf"[;&(]\s*(?:{'|'.join(READERS)}) ")
_PRINTERS = READERS | {"more", "tac", "batcat"}
_MAY_PRINT = re.compile(rf"\b(?:{'|'.join(_PRINTERS)})\b")
_IN_PLACE = re.compile(r"--in-place|-[A-Za-z]*i")
_ESCAPE = re.compile(r"\\(\W)")


def files_of(call: Call) -> list[tuple[str, bool]]:
    """As it names them, each with whether it edits it. Every imported call comes here, so this is only a glance."""
    if not isinstance(call, Shell):
        return [(path, isinstance(call, Edit)) for path in call.paths] if type(call) in (Read, Edit) else []
    if paths := patched(call.command):
        return [(path, True) for path in paths]
    if not _READS_A_FILE.search(f";{call.command[:400]}"):
        return []
    return [
        (path, vocabulary.edits_files(clause))
        for clause in first_clauses(call.command)
        if clause.program in READERS
        for path in filter(_FILE_NAME.fullmatch, clause.arguments)
    ]


def first_clauses(command: str) -> list[Clause]:
    """Of the start of its first line, which is all that a brief shows, and quick to parse."""
    return clauses_of(command.lstrip()[:400].partition("\n")[0])


def paths_read(call: Call, cwd: str) -> Iterator[str]:
    """The files that it shows to the agent. A workflow's gate rests on this, so it follows the whole command."""
    folder = os.path.join(cwd, call.folder)
    if isinstance(call, Read):
        yield from (os.path.join(folder, path) for path in call.paths)
    elif isinstance(call, Shell) and _MAY_PRINT.search(call.command):
        for clause in clauses_of(call.command):
            words = (_ESCAPE.sub(r"\1", word) for word in clause.arguments if word[:1] != "-" and "\0" not in word)
            operands = list(map(os.path.expanduser, words))
            edits = clause.program == "sed" and any(map(_IN_PLACE.match, clause.arguments))
            if clause.program == "cd" and operands:
                folder = os.path.join(folder, operands[0])
            elif clause.program in _PRINTERS and not (clause.writes or edits):
                yield from (os.path.join(folder, word) for word in operands)
