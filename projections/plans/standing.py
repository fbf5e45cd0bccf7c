"""Where a session's plan stands, from the log alone."""

import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import TypedDict

from forge.events.projects import git_folder
from forge.events.types.plans import PlanTask
from forge.plans.folders import base_of, created_at
from forge.plans.tasks import listing, progress_of
from forge.projections.location import Location, is_within
from forge.projections.plans import versions
from forge.projections.plans.versions import WORK, Entry, Version
from forge.projections.query import Context


class Plan(TypedDict):
    name: str
    path: str
    title: str
    state: str
    current: str | None
    progress: dict[str, int]
    tasks: list[PlanTask]


def plan_at(context: Context, seen_from: Location, until: int | None) -> Plan | None:
    """The active plan of the session's project, as it stood at `until` (Unix ms) or stands now."""
    if not context.db.execute(f"SELECT 1 FROM {versions.VIEW.table}").fetchone():
        return None
    folder, project = seen_from.folder or "", seen_from.project
    # Outside a repository a project is a folder, which then covers the folders below it.
    loose = folder + "/" if folder and not git_folder(folder) else ""
    nearby = versions.latest(
        context,
        """AND (project = ?2 OR substr(?3, 1, length(project) + 1) = project || '/' OR instr(work, CAST(?4 AS BLOB)))
           AND (cause NOT IN ('archive', 'remove') OR at > ?5)""",
        project,
        loose,
        seen_from.session,
        until,
    )
    ranked = []
    for newest in nearby:
        version = versions.as_of(context, newest, until)
        if version and version.is_there and version.type == "implementation":
            work = WORK.decode(version.work)
            own = work.sessions.get(seen_from.session or "", 0)
            in_project = version.project == project or loose.startswith(version.project + "/")
            # A finished package that was only ever found lying in plan/ is nobody's work.
            if own or (in_project and (work.unfinished or work.touched_at)):
                base = base_of(version.path)
                nearness = len(base) if is_within(folder, base) else 0
                ranked.append(((own, nearness, max(work.touched_at, _made_at(version)), version.path), version))
    if not ranked:
        return None
    _, chosen = max(ranked, key=lambda each: each[0])
    return shown(chosen, versions.tasks_of(context, chosen))


def _made_at(version: Version) -> int:
    with suppress(ValueError, OverflowError):
        return min(
            int(datetime.fromisoformat(created_at(os.path.basename(version.path)) or "").timestamp() * 1000), version.at
        )
    return 0


def shown(version: Version, tasks: Sequence[Entry]) -> Plan:
    return {
        "name": os.path.basename(version.path),
        "path": version.path,
        "title": version.title,
        "state": version.state,
        "current": version.current,
        "progress": progress_of(task.status for task in tasks),
        "tasks": listing(tasks),
    }
