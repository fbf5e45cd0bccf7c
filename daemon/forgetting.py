"""Which sessions or decisions a `forget` covers."""

import os
import sqlite3
from functools import partial
from pathlib import Path
from typing import NotRequired, TypedDict

from forge.config.errors import ForgeError
from forge.daemon.store.recorder import Recorder
from forge.daemon.store.store import Store, erase_sessions
from forge.events.log import erase, team
from forge.events.log.database import as_list, column
from forge.events.model import TEAM_PROJECT, Event, Millis
from forge.events.projects import project_of, remote_of
from forge.events.protocol import Params
from forge.projections import scope
from forge.projections.engine import forks
from forge.projections.folders import is_within
from forge.projections.queries import plans, quoting
from forge.projections.query import Context
from forge.projections.workflows import receipts


class ForgetParams(Params):
    session: str | None = None
    project: str | None = None
    before: Millis | None = None
    skill: str | None = None
    tool: str | None = None
    plan: str | None = None  # a package's path, or its name in `project`
    run: str | None = None  # a workflow run's id
    yes: bool = False  # without it, the reply only says what would be forgotten


class Staying(TypedDict):
    kind: str
    name: str
    project: str | None


class Forgotten(TypedDict):
    forgotten: bool
    sessions: list[str]
    events: int
    stays: list[Staying]
    plan: NotRequired[str]  # the path of the package that was meant
    paths: NotRequired[list[str]]  # The command adds these for a skill.
    warnings: NotRequired[list[str]]


async def forget(store: Store, params: ForgetParams) -> Forgotten:
    kept = (params.skill, params.tool, params.plan, params.run)
    given = [each for each in (params.session, params.before, *kept) if each is not None]
    is_kept = any(each is not None for each in kept)  # `project` then only says whose it is.
    if len(given) + (params.project is not None and not is_kept) != 1:
        message = "give exactly one of `session`, `project`, `before`, `skill`, `tool`, `plan` and `run`"
        raise ForgeError("invalid_params", message)
    reply: Forgotten = {"forgotten": params.yes, "sessions": [], "events": 0, "stays": []}
    if params.plan is not None:
        wanted, settings = plans.HistoryParams(cwd=params.project, package=params.plan), store.settings.current()
        newest = await store.read_views(lambda db: plans.named(Context(db, settings), wanted))
        params.plan, reply["plan"], folder = newest.plan, newest.path, newest.archive_path or newest.path
        if os.path.isdir(folder):
            again = ", and are recorded again while they are there" * newest.is_there
            reply["warnings"] = [f"the files in {folder} stay{again}"]
    if is_kept:
        events = await store.read(partial(_decisions_on, params), scans=True)
        if params.yes and events:
            await store.writer.write(partial(_erase_decisions, params))
            for subject in receipts.subjects_of(params.run, events) if params.run else ():
                Path(receipts.path_for(store.home.root, subject)).unlink(missing_ok=True)
            await store.remove_traces()
        return reply | {"events": len(events)}
    await store.writer.write(Recorder.fold)  # An import may have put off joining folders to their projects.
    keys, names, stays = await store.read_views(partial(covered, params), scans=True)
    if params.yes and keys:
        await store.writer.write(partial(erase_sessions, keys))
        await store.remove_traces()
    return reply | {
        "sessions": names,
        "stays": [Staying(kind=each.kind, name=each.name, project=each.project) for each in stays],
    }


def _decisions_on(params: ForgetParams, db: sqlite3.Connection) -> list[Event]:
    """A shared project has one ledger and one set of offers, whichever clone is named."""
    if params.plan is not None or params.run is not None:
        kind, name = ("plan", params.plan) if params.run is None else ("run", params.run)
        return [event for keeper, event in quoting.decisions(db) if keeper.kind == kind and event.data[kind] == name]
    kinds, name = (("skill", "offer"), params.skill) if params.tool is None else (("tool",), params.tool)
    # The folder may have been a project of its own when the decision was made.
    projects, clones = {params.project, params.project and project_of(params.project)}, set()
    if remote := params.project and remote_of(params.project):
        clones = {TEAM_PROJECT + remote, *(share.folder for share in team.shares(db) if share.remote == remote)}
    named = [(keeper, event) for keeper, event in quoting.decisions(db) if keeper.kind in kinds and keeper.name == name]
    for keeper, event in reversed(named):  # A skill's versions from before its project moved go with it.
        if keeper.project in projects and "movedFrom" in event.data:
            projects.add(str(event.data["movedFrom"]))
    return [
        event
        for keeper, event in named
        if keeper.project in projects or (keeper.kind != "skill" and keeper.project in clones)
    ]


def _erase_decisions(params: ForgetParams, recorder: Recorder) -> None:
    recorder.fold()
    for session in erase.erase_decisions(recorder.db, _decisions_on(params, recorder.db)):
        recorder.projector.refold(session)


def covered(params: ForgetParams, db: sqlite3.Connection) -> tuple[list[int], list[str], list[quoting.Keeper]]:
    keys = _chosen(params, db)
    names = column(
        db, "SELECT id FROM sessions WHERE key IN (SELECT value FROM json_each(?)) ORDER BY id", as_list(keys)
    )
    return keys, names, quoting.keepers(db, keys, set(names), params.project)


def _chosen(params: ForgetParams, db: sqlite3.Connection) -> list[int]:
    if params.session is not None:
        chosen = [scope.named(db, params.session).key]
    elif params.project is not None:
        chosen = _in_folder(db, params.project)
    else:
        # A subagent goes with its parent, so an early one of a session that is still in use stays.
        sql = """SELECT session FROM view_sessions WHERE last_at < ?
                 AND NOT EXISTS (SELECT 1 FROM sessions WHERE id = parent AND NOT forgotten)"""
        chosen = column(db, sql, params.before)
    return _with_subagents(db, chosen)


def _in_folder(db: sqlite3.Connection, folder: str) -> list[int]:
    """The sessions that started in or below the folder; for a repository's root, also those of its worktrees."""
    tops = {folder, os.path.realpath(folder)}
    started = db.execute("SELECT session, cwd FROM view_sessions WHERE cwd IS NOT NULL")
    chosen = [key for key, cwd in started if any(is_within(cwd, top) for top in tops)]
    if os.path.exists(os.path.join(folder, ".git")):
        sql = f"SELECT session FROM view_sessions WHERE {scope.IN_PROJECT} OR {scope.TEAMMATES}"
        chosen += [key for (key,) in db.execute(sql, scope.project_values(folder))]
    return chosen


def _with_subagents(db: sqlite3.Connection, sessions: list[int]) -> list[int]:
    owners, covered = forks.shared_subagents(db), list(dict.fromkeys(sessions))
    seen = set(covered)
    # An id names one session on each machine, and one transcript everywhere.
    sql = """SELECT child.key, parent FROM sessions AS above JOIN subagents ON parent = above.id
             JOIN sessions AS child ON child.key = session WHERE above.key = ? AND NOT child.forgotten
             AND (child.origin = above.origin
                  OR EXISTS (SELECT 1 FROM streams WHERE streams.session = child.key AND part IS NOT NULL))"""
    for session in covered:
        for child, parent in db.execute(sql, (session,)).fetchall():
            if owners.get(child, parent) == parent and child not in seen:
                seen.add(child)
                covered.append(child)
    return covered
