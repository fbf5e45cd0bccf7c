"""Where a session's plan stands, and its history, from the log alone."""

import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Literal, NotRequired, TypedDict

import msgspec

from forge.config.errors import ForgeError
from forge.config.settings import with_variables
from forge.events.client.shapes import NewEvent
from forge.events.log.pauses import paused_since
from forge.events.model import Data, Millis, digest, iso
from forge.events.operation import operation
from forge.events.projects import git_folder, project_of
from forge.events.scrub.values import scrub
from forge.events.types.plans import PlanChange, PlanTask
from forge.plans.folders import base_of, created_at, slug_of
from forge.plans.tasks import listing, progress_of
from forge.projections import scope
from forge.projections.folders import is_within
from forge.projections.location import Location
from forge.projections.query import Caller, Context, Positive, SessionParams
from forge.projections.views import plans
from forge.projections.views.plans import DETAILS, ENTRIES, PARTS, WORK, Entry, Version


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
    if not context.db.execute(f"SELECT 1 FROM {plans.VIEW.table}").fetchone():
        return None
    folder, project = seen_from.folder or "", seen_from.project
    # Outside a repository a project is a folder, which then covers the folders below it.
    loose = folder + "/" if folder and not git_folder(folder) else ""
    nearby = plans.latest(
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
        version = plans.as_of(context, newest, until)
        if version and version.is_there and version.type == "implementation":
            work = WORK.decode(version.work)
            own = work.sessions.get(seen_from.session or "", 0)
            in_project = version.project == project or loose.startswith(version.project + "/")
            if seen_from.named is not None and not own:
                # One that changed during the session is its own too, unless another session works on it.
                is_new = not work.sessions and max(work.touched_at, _made_at(version)) >= seen_from.began
                in_project &= is_new or os.path.basename(version.path) in seen_from.named
            # A finished package that was only ever found lying in plan/ is nobody's work.
            if own or (in_project and (work.unfinished or work.touched_at)):
                base = base_of(version.path)
                nearness = len(base) if is_within(folder, base) else 0
                ranked.append(((own, nearness, max(work.touched_at, _made_at(version)), version.path), version))
    if not ranked:
        return None
    _, chosen = max(ranked, key=lambda each: each[0])
    return _shown(chosen, plans.tasks_of(context, chosen))


def _made_at(version: Version) -> int:
    with suppress(ValueError, OverflowError):
        return min(
            int(datetime.fromisoformat(created_at(os.path.basename(version.path)) or "").timestamp() * 1000), version.at
        )
    return 0


def _shown(version: Version, tasks: Sequence[Entry]) -> Plan:
    return {
        "name": os.path.basename(version.path),
        "path": version.path,
        "title": version.title,
        "state": version.state,
        "current": version.current,
        "progress": progress_of(task.status for task in tasks),
        "tasks": listing(tasks),
    }


class CurrentParams(SessionParams, kw_only=True):
    paths: list[str]


class Current(TypedDict):
    path: str | None
    session: str | None
    paused: bool


@operation("plan/current")
def current(context: Context, params: CurrentParams) -> Current:
    """Which of these packages the session, or else anyone, last ran a command on; and whether the log takes more."""
    session = params.session
    with suppress(ForgeError):  # The session's transcript may not have been read yet.
        session = session and scope.named(context.db, session).id
    ranked = []
    for path in params.paths:
        for version in plans.latest(context, "AND key = ?", digest(path)):
            work = WORK.decode(version.work)
            if work.command and version.is_there:
                ranked.append((work.sessions.get(session or "", 0), work.command, path))
    return {"path": max(ranked)[2] if ranked else None, "session": session, "paused": bool(paused_since(context.db))}


class ChangeParams(Caller, kw_only=True):
    found: PlanChange
    cause: Literal["create", "update", "snapshot", "archive"] | None = None


class Due(TypedDict):
    event: NewEvent | None
    excluded: bool


@operation("plan/change")
def change(context: Context, params: ChangeParams) -> Due:
    """The event for an action to append, if one is due."""
    # The daemon may have been started with a FORGE_EXCLUDE that the caller lacks.
    in_force = (context.settings, with_variables(context.settings, os.environ))
    if any(settings.excludes(params.found["path"]) for settings in in_force):
        return {"event": None, "excluded": True}
    return {"event": event_for(context, dict(params.found), params.cause), "excluded": False}


def event_for(context: Context, found: Data, cause: str | None = None) -> NewEvent | None:
    """What brings the log up to a package's files. Without a cause, there is none if the log knows them already."""
    # The log's texts are redacted and cut, so these must be too before they can be compared.
    scrub(found, context.settings.max_text_chars)
    known = next(iter(plans.latest(context, "AND key = ?", found["plan"])), None)
    tasks, before = msgspec.convert(found["tasks"], list[Entry]), ENTRIES.decode(known.tasks) if known else []
    if cause is None and known and known.is_there:
        if DETAILS.decode(known.details).files != found["files"] or tasks != before:
            cause = "edit"
        elif (known.project, known.state) == (found["project"], found["state"]):
            return None
    parts = msgspec.to_builtins(plans.as_difference(tasks, before))
    return {"type": f"plan/{cause or 'seen'}", "data": found | {"tasks": parts}}


def departure(version: Version, archived_to: str | None) -> NewEvent:
    """The event for a package that has left its place. It repeats the latest version."""
    data = {key: getattr(version, key) for key in plans.COPIED} | ({"archivePath": archived_to} if archived_to else {})
    data |= {"files": DETAILS.decode(version.details).files, "tasks": [[0, len(ENTRIES.decode(version.tasks))]]}
    return {"type": "plan/archive" if archived_to else "plan/remove", "data": data}


class HistoryParams(Caller, kw_only=True):
    package: str | None = None  # a path or a name; by default the project's latest


class About(TypedDict):
    version: int
    at: str
    cause: str
    session: str | None
    archivePath: NotRequired[str]


class Step(About):
    state: str
    progress: dict[str, int]
    files: list[str]
    changed: list[PlanTask]
    droppedRows: list[str]


class History(TypedDict):
    name: str
    path: str
    versions: list[Step]


@operation("plan/history", scans=True)
def history(context: Context, params: HistoryParams) -> History:
    newest = named(context, params)
    listed: list[Step] = []
    tasks: list[Entry] = []
    files: dict[str, str] = {}
    for version in plans.history(context, newest.plan):
        parts, details = PARTS.decode(version.tasks), DETAILS.decode(version.details)
        tasks = plans.joined(parts, tasks)
        new = [part for part in parts if isinstance(part, Entry)] if version.version > 1 else []
        listed.append(
            {
                **_about(version),
                "state": version.state,
                "progress": progress_of([task.status for task in tasks]),
                "files": [name for name, content in details.files.items() if files.get(name) != content],
                "changed": msgspec.to_builtins(new),
                "droppedRows": details.dropped_rows,
            }
        )
        files = details.files
    return {"name": os.path.basename(newest.path), "path": newest.path, "versions": listed}


class ShowParams(HistoryParams, kw_only=True):
    version: Positive | None = None
    at: Millis | None = None


class PlanVersion(Plan, About):
    type: str


@operation("plan/show")
def show(context: Context, params: ShowParams) -> PlanVersion:
    newest = named(context, params)
    if params.version:
        chosen = next(iter(plans.history(context, newest.plan, "AND version = ?", params.version)), None)
    else:
        chosen = plans.as_of(context, newest, params.at)
    if chosen is None:
        problem = f"has {newest.version} versions" if params.version else "was not known at that time"
        raise ForgeError("version_not_found", f"{newest.path} {problem}", "See `forge-cli plan history`.")
    return {**_shown(chosen, plans.tasks_of(context, chosen)), "type": chosen.type, **_about(chosen)}


def _about(version: Version) -> About:
    about: About = {"version": version.version, "at": iso(version.at), "cause": version.cause, "session": version.by}
    return {**about, "archivePath": version.archive_path} if version.archive_path else about


def named(context: Context, params: HistoryParams) -> Version:
    wanted = params.package
    found = plans.latest(context, "AND (key = ? OR archive_path = ?)", digest(wanted), wanted) if wanted else []
    if not found:
        clause = "AND (?2 IS NULL OR project = ?2) ORDER BY at DESC"
        found = [
            each
            for each in plans.latest(context, clause, params.cwd and project_of(os.path.realpath(params.cwd)))
            if wanted in (None, name := os.path.basename(each.path), slug_of(name))
        ]
    if not found:
        what = f"the plan {wanted!r}" if wanted else "any plan in this project"
        raise ForgeError("plan_not_found", f"the log has no record of {what}", "See `forge-cli plan scan`.")
    return found[0]
