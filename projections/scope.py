"""Which session, and which project, a caller means."""

import os
import sqlite3
import time
from typing import NoReturn

from forge.config.errors import ForgeError
from forge.events.log.database import as_list, get_meta
from forge.events.model import DECISIONS, TEAM_PROJECT, Data, unqualified
from forge.events.projects import git_folder, project_of, remote_in
from forge.projections.query import ProjectParams, Session, SessionParams

_LIVE_SECONDS = 30 * 60
# A folder that is gone, such as a deleted worktree, still belongs to the repository above it.
IN_PROJECT = """(project IN (SELECT value FROM json_each(:names)) OR cwd = :folder
                 OR joined_by IN (SELECT value FROM json_each(:names))
                 OR (:repository AND substr(cwd, 1, length(:below)) = :below AND project = cwd))"""
# Teammates' sessions have no folder, and a project of their own, so IN_PROJECT is never true of them.
TEAMMATES = "project = :team"
OWN = f"coalesce(project, '') NOT GLOB '{TEAM_PROJECT}*'"


def project_values(folder: str) -> Data:
    """The parameters of `IN_PROJECT` and `TEAMMATES`."""
    git, project = git_folder(folder), project_of(folder)
    remote = git and remote_in(git)
    return {
        "names": as_list([project, os.path.realpath(folder), remote or project]),
        "folder": folder,
        "repository": bool(git) and not _is_home(project),
        "below": project + "/",
        "team": remote and TEAM_PROJECT + remote,
    }


def moved_projects(db: sqlite3.Connection) -> dict[str, str]:
    """Where those that are gone are now, as their sessions or a skill's restore showed."""
    sql = """SELECT moved_from, project FROM view_skills WHERE moved_from IS NOT NULL
             UNION ALL SELECT place, joined FROM fold_joins WHERE place GLOB '/*' AND joined GLOB '/*'"""
    return {old: new for old, new in db.execute(sql) if not os.path.exists(old)}


def _is_home(folder: str) -> bool:
    return os.path.realpath(folder) == os.path.realpath(os.path.expanduser("~"))


def sessions_of(params: ProjectParams) -> tuple[str, Data]:
    """SQL for the keys of the sessions that a query covers, and its parameters."""
    if params.all or not params.cwd:
        return f"(SELECT session FROM view_sessions WHERE {1 if params.with_teammates else OWN})", {}
    theirs = TEAMMATES if params.with_teammates else 0
    sql = f"(SELECT session FROM view_sessions WHERE project IS NULL OR {IN_PROJECT} OR {theirs})"
    return sql, project_values(params.cwd)


def resolve(db: sqlite3.Connection, params: SessionParams, strict: bool = False) -> Session:
    """HOME is no project, so a caller there gets the newest session of all if it has none, unless `strict`."""
    if params.session is not None:
        return named(db, params.session)
    return newest(db, params.cwd, strict)[0][0]


def resolve_to_write(db: sqlite3.Connection, params: SessionParams) -> Session:
    if params.session is None and len(both := live(db, params.cwd)) > 1:
        names = ", ".join(session.id for session in both)
        raise ForgeError("ambiguous_session", f"several sessions are live: {names}", "Give --session.")
    return resolve(db, params)


def live(db: sqlite3.Connection, folder: str | None) -> list[Session]:
    return [session for session, last_at in newest(db, folder) if last_at / 1000 > time.time() - _LIVE_SECONDS]


def possible_callers(db: sqlite3.Connection, folder: str | None, host: str | None) -> dict[int, bool]:
    """The keys of the live sessions of this host that are in the folder's project or name no folder.

    Each has whether it is a main session rather than a subagent.
    """
    values = project_values(folder) if folder else {}
    rows = db.execute(
        f"""SELECT session, parent IS NULL FROM view_sessions
            WHERE last_at > :since AND (:host IS NULL OR host = :host)
              AND (project IS NULL OR {IN_PROJECT if folder else OWN})""",
        values | {"host": host, "since": (time.time() - _LIVE_SECONDS) * 1000},
    )
    return dict(rows)


def named(db: sqlite3.Connection, name: str) -> Session:
    """The session with this id, or this unique prefix of one. `ID@ORIGIN` chooses between machines.

    A bare id may come from a host's variable rather than from the caller, so it never means a teammate's session.
    """
    if own := _named(db, name, False):
        return own
    theirs = _named(db, name, True) or _not_found(name)
    if unqualified(theirs.id).startswith(name):
        message = f"{name!r} matches only a teammate's session"
        raise ForgeError("session_not_found", message, f"If you mean that one, name it as {theirs.id}.")
    return theirs


def own_named(db: sqlite3.Connection, name: str) -> Session:
    return _named(db, name, False) or _not_found(name)


def _not_found(name: str) -> NoReturn:
    raise ForgeError("session_not_found", f"no session matches {name!r}", "See `forge-cli sessions --all`.")


def _named(db: sqlite3.Connection, name: str, teammates: bool) -> Session | None:
    origin = get_meta(db, "origin")
    rows = db.execute(
        """SELECT key, id, origin, forgotten FROM sessions
           WHERE (id >= ?1 AND id < ?1 || char(0x10FFFF) AND (id = ?1 OR NOT forgotten) OR id = ?2 AND origin = ?3)
             AND id != ?5 AND (team IS NOT NULL) = ?6
           ORDER BY id != ?1, id != ?1 || '@' || origin, origin != ?4 LIMIT 6""",
        (name, *name.rpartition("@")[::2], origin, DECISIONS, teammates),
    ).fetchall()
    exact = [row for row in rows if row[1] == name or (teammates and unqualified(row[1]) == name)]
    rows = [row for row in exact if row[2] == origin] or exact or rows
    if not rows or not name:
        return None
    if len(rows) > 1:
        names = ", ".join(row[1] if teammates or row[2] == origin else f"{row[1]}@{row[2]}" for row in rows[:5])
        raise ForgeError("ambiguous_session", f"{name!r} matches several sessions: {names}", "Give more of the id.")
    if rows[0][3]:
        raise ForgeError("session_not_found", f"session {name} was forgotten", "See `forge-cli sessions --all`.")
    return Session(*rows[0][:2])


def newest(db: sqlite3.Connection, folder: str | None, strict: bool = False) -> list[tuple[Session, int]]:
    """The two newest sessions that a caller in this folder could mean, each with its last activity.

    The folder's project comes first, then sessions that name no folder.
    """
    values = project_values(folder) if folder else {}
    anywhere = folder and _is_home(folder) and not strict
    scopes = [IN_PROJECT, OWN if anywhere else "project IS NULL"] if folder else [OWN]
    for scope in scopes:
        rows = db.execute(
            f"""SELECT session, (SELECT id FROM sessions WHERE key = session), last_at FROM view_sessions
                WHERE parent IS NULL AND {scope} ORDER BY turns = 0, last_at DESC, session DESC LIMIT 2""",
            values,
        ).fetchall()
        if rows:
            return [(Session(key, name), last_at) for key, name, last_at in rows]
    if folder and db.execute("SELECT 1 FROM view_sessions").fetchone():
        next_action = "Choose one from `forge-cli sessions --all` with --session."
        raise ForgeError("session_not_found", "you have no sessions in this project", next_action)
    raise ForgeError("session_not_found", "no session is recorded yet", "Run `forge-cli import`.")
