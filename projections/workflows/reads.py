"""Which files agents have read since a stage was entered."""

import os

from forge.events.hosts.calls import call_of, stop_of
from forge.events.log import ids
from forge.events.log.database import get_meta
from forge.events.log.read import block
from forge.events.types import failed
from forge.projections import scope
from forge.projections.calls.files import paths_read
from forge.projections.query import Context
from forge.projections.workflows.records import Progress, Run


def read_since(context: Context, run: Run, progress: Progress) -> list[str]:
    """Absolute paths, or the patterns that a call gave, from successful calls of this machine's sessions."""
    entered = min(ids.positions(context.db, context.decisions().key, [progress.visit]), default=0)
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
                calls[session, event.data["call"]] = call_of(event.data)
            elif event.type == "tool/result" and not (failed(event.data) or stop_of(event.data)):
                call = calls.pop((session, event.data["call"]), None)
                found.update(map(os.path.normpath, paths_read(call, cwd or run.workspace)) if call else ())
    return sorted(found)
