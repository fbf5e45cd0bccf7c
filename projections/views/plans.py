"""Plan packages: the queries. The fold is in `plans/versions.py`."""

import os
from contextlib import suppress
from typing import Literal, NotRequired, TypedDict

import msgspec

from forge.config.errors import ForgeError
from forge.config.settings import with_variables
from forge.events.client.shapes import NewEvent
from forge.events.log.pauses import paused_since
from forge.events.model import Millis, digest, iso
from forge.events.operation import operation
from forge.events.projects import project_of
from forge.events.types.plans import PlanChange, PlanTask
from forge.plans.folders import slug_of
from forge.plans.tasks import progress_of
from forge.projections import scope
from forge.projections.plans import versions
from forge.projections.plans.standing import Plan, shown
from forge.projections.plans.versions import DETAILS, PARTS, WORK, Entry, Version
from forge.projections.query import Caller, Context, Positive, SessionParams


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
        for version in versions.latest(context, "AND key = ?", digest(path)):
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
    return {"event": versions.event_for(context, dict(params.found), params.cause), "excluded": False}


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
    newest = _named(context, params)
    listed: list[Step] = []
    tasks: list[Entry] = []
    files: dict[str, str] = {}
    for version in versions.history(context, newest.plan):
        parts, details = PARTS.decode(version.tasks), DETAILS.decode(version.details)
        tasks = versions.joined(parts, tasks)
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
    newest = _named(context, params)
    if params.version:
        chosen = next(iter(versions.history(context, newest.plan, "AND version = ?", params.version)), None)
    else:
        chosen = versions.as_of(context, newest, params.at)
    if chosen is None:
        problem = f"has {newest.version} versions" if params.version else "was not known at that time"
        raise ForgeError("version_not_found", f"{newest.path} {problem}", "See `forge-cli plan history`.")
    return {**shown(chosen, versions.tasks_of(context, chosen)), "type": chosen.type, **_about(chosen)}


def _about(version: Version) -> About:
    about: About = {"version": version.version, "at": iso(version.at), "cause": version.cause, "session": version.by}
    return {**about, "archivePath": version.archive_path} if version.archive_path else about


def _named(context: Context, params: HistoryParams) -> Version:
    wanted = params.package
    found = versions.latest(context, "AND (key = ? OR archive_path = ?)", digest(wanted), wanted) if wanted else []
    if not found:
        clause = "AND (?2 IS NULL OR project = ?2) ORDER BY at DESC"
        found = [
            each
            for each in versions.latest(context, clause, params.cwd and project_of(os.path.realpath(params.cwd)))
            if wanted in (None, name := os.path.basename(each.path), slug_of(name))
        ]
    if not found:
        what = f"the plan {wanted!r}" if wanted else "any plan in this project"
        raise ForgeError("plan_not_found", f"the log has no record of {what}", "See `forge-cli plan scan`.")
    return found[0]


VIEW = versions.VIEW
