"""Where HOME is a repository, version 0.1 gave every plain folder below it that project. This corrects the log."""

import os

from forge.daemon.store.recorder import Recorder
from forge.events.log.blocks import unpack
from forge.events.log.streams import SessionRow
from forge.events.model import Batch, Event, digest
from forge.events.projects import project_of


def separate(recorder: Recorder) -> None:
    db, home = recorder.db, os.path.realpath(os.path.expanduser("~"))
    sql = "SELECT key, id, cwd FROM sessions WHERE project_digest = ? AND cwd IS NOT NULL AND team IS NULL"
    for key, name, cwd in db.execute(sql, (digest(home),)).fetchall():
        if (project := project_of(cwd)) == home:
            continue
        place = {"project": project, "remote": None}
        corrections = [
            Event(f"{start.id}:project", start.type, start.time, start.data | place, supersedes=start.id)
            for start in _starts(recorder, key)
            if start.data.get("cwd") == cwd and start.data.get("project") == home
        ]
        recorder.store(Batch(name, corrections), SessionRow(key, cwd, False, None))
        db.execute("UPDATE sessions SET project_digest = ?, remote_digest = NULL WHERE key = ?", (digest(project), key))


def _starts(recorder: Recorder, session: int) -> list[Event]:
    sql = "SELECT body FROM streams JOIN blocks ON stream = key WHERE session = ? AND current"
    blocks = recorder.db.execute(sql, (session,))
    return [event for (body,) in blocks for event in unpack(body) if event.type == "session/start"]
