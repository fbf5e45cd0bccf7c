"""Which files agents have read since a stage was entered."""

import os
import re
from collections.abc import Iterator

from forge.events.log.database import get_meta, scalar
from forge.events.log.read import block
from forge.events.model import Data
from forge.events.types import failed
from forge.projections import scope
from forge.projections.mining.shell import steps_of
from forge.projections.mining.vocabulary import READERS
from forge.projections.query import Context
from forge.projections.workflows.records import Progress, Run

_PRINTERS = READERS | {"more", "tac", "batcat"}
_MAY_PRINT = re.compile(rf"\b(?:{'|'.join(_PRINTERS)})\b")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_IN_PLACE = re.compile(r"--in-place|-[A-Za-z]*i")
_ESCAPE = re.compile(r"\\(\W)")
_FOLDER_KEYS = ("workdir", "cwd", "dir_path", "directory")


def read_since(context: Context, run: Run, progress: Progress) -> list[str]:
    """Absolute paths, or the patterns that a call gave, from successful calls of this machine's sessions."""
    sql = "SELECT min(position) FROM streams JOIN ids ON stream = key WHERE session = ? AND id = ?"
    entered = scalar(context.db, sql, context.decisions().key, progress.visit) or 0
    blocks = context.db.execute(
        f"""SELECT last, streams.session, part IS NULL,
                   (SELECT cwd FROM view_sessions WHERE session = streams.session)
            FROM blocks CROSS JOIN streams ON stream = key
            WHERE last > :entered AND (origin = :origin OR part IS NOT NULL) AND streams.session IN (
                SELECT session FROM view_sessions WHERE project IS NULL OR {scope.IN_PROJECT} OR cwd = :started
                OR substr(cwd, 1, length(:inside)) = :inside OR substr(:inside, 1, length(cwd) + 1) = cwd || '/')
            ORDER BY last""",
        scope.project_values(run.workspace)
        | {"entered": entered, "origin": get_meta(context.db, "origin")}
        | {"started": run.cwd, "inside": os.path.join(run.workspace, "")},
    )
    calls = {}
    found: set[str] = set()
    for last, session, sent, cwd in blocks.fetchall():
        for event in block(context.db, last):
            # A transcript may be read long after it was written, so there the time decides.
            if event.type == "tool/call" and (sent or event.time >= progress.entered_at):
                calls[session, event.data["call"]] = event.data
            elif event.type == "tool/result" and not failed(event.data):
                call = calls.pop((session, event.data["call"]), None)
                found.update(map(os.path.normpath, paths_read(call, cwd or run.workspace)) if call else ())
    return sorted(found)


def paths_read(call: Data, cwd: str) -> Iterator[str]:
    given = call["input"]
    folder = os.path.join(cwd, next((given[key] for key in _FOLDER_KEYS if isinstance(given.get(key), str)), ""))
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
