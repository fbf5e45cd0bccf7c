"""From where plans and workflows are seen: a session in its folder, or only a folder."""

import os
from typing import NamedTuple

from forge.events.log.database import scalar
from forge.events.projects import project_of
from forge.projections.query import Context, Session
from forge.projections.views import sessions


class Location(NamedTuple):
    session: str | None
    folder: str | None
    project: str | None
    began: int  # when the session did; without one, everything counts as since then
    named: str | None = None  # If given, only the session's own work counts, and a plan whose name is in this text.


def location_of(context: Context, session: Session | None, callers_folder: str | None = None) -> Location:
    """The caller's folder stands in where the session names none."""
    about = sessions.totals(context, session) if session else sessions.SessionRow()
    folder = (given := about.cwd or callers_folder) and os.path.realpath(given.replace("\0", ""))
    sql = "SELECT time FROM streams JOIN blocks ON stream = key WHERE session = ? ORDER BY last LIMIT 1"
    began = scalar(context.db, sql, session and session.key) or 0
    return Location(session.id if session else None, folder, about.project or (folder and project_of(folder)), began)
