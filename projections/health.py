"""What the database says about its own state and its sources, for `status` and `doctor`."""

import sqlite3
from collections import Counter, defaultdict
from typing import TypedDict

from forge.events.log import cursors, pauses
from forge.events.log.database import get_meta, scalar
from forge.events.log.read import head
from forge.events.model import iso
from forge.projections import scope

_SHOWN = 5


class Source(TypedDict):
    host: str
    folders: list[str]
    files: int
    sessions: int
    lastEventAt: str | None
    lastHookAt: str | None
    badLines: int
    badLineExamples: list[str]
    unfinishedFiles: int
    unknownRecords: dict[str, int]


class Totals(TypedDict):
    position: int
    sessions: int
    turns: int


class Health(Totals):
    origin: str | None
    paused: bool
    unknownEventTypes: dict[str, int]
    sources: list[Source]
    problems: list[str]


def health(db: sqlite3.Connection, folders: dict[str, str]) -> Health:
    files = Counter(dict.fromkeys(folders.values(), 0))
    troubles: defaultdict[str, dict[str, cursors.Trouble]] = defaultdict(dict)
    for path, host, cursor in cursors.recorded(db):
        files[host] += 1
        if cursor.trouble != cursors.Trouble():
            troubles[host][path] = cursor.trouble
    sql = "SELECT id, view, fault FROM fold_faults JOIN sessions ON key = session LIMIT ?"
    faults = [f"the {view} view failed on {name}: {fault}" for name, view, fault in db.execute(sql, (_SHOWN,))]
    sql = "SELECT id, fault FROM index_checkpoints JOIN sessions ON key = session WHERE fault IS NOT NULL LIMIT ?"
    faults += [f"search and mining failed on {name}: {fault}" for name, fault in db.execute(sql, (_SHOWN,))]
    unknown = db.execute("SELECT type, sum(events) FROM view_unknown_types GROUP BY type ORDER BY 2 DESC LIMIT 50")
    return {
        "origin": get_meta(db, "origin"),
        "position": head(db),
        "paused": pauses.paused_since(db) is not None,
        "sessions": scalar(db, "SELECT count(*) FROM view_sessions"),
        "turns": scalar(db, "SELECT count(*) FROM view_turns"),
        "unknownEventTypes": dict(unknown.fetchall()),
        "sources": [_source(db, host, folders, count, troubles[host]) for host, count in files.items()],
        "problems": faults,
    }


def _source(
    db: sqlite3.Connection, host: str, folders: dict[str, str], files: int, troubles: dict[str, cursors.Trouble]
) -> Source:
    unknown: Counter[str] = Counter()
    for trouble in troubles.values():
        unknown.update(trouble.unknown)
    sessions, last_at = db.execute(
        f"SELECT count(*), max(last_at) FROM view_sessions WHERE host = ? AND {scope.OWN}", (host,)
    ).fetchone()
    bad = [f"{path}: {trouble.first_bad}" for path, trouble in troubles.items() if trouble.first_bad]
    return {
        "host": host,
        "folders": [folder for folder, owner in folders.items() if owner == host],
        "files": files,
        "sessions": sessions,
        "lastEventAt": iso(last_at) if last_at else None,
        "lastHookAt": get_meta(db, f"last hook of {host}"),
        "badLines": sum(trouble.bad_lines for trouble in troubles.values()),
        "badLineExamples": bad[:_SHOWN],
        "unfinishedFiles": sum(trouble.unfinished for trouble in troubles.values()),
        "unknownRecords": dict(unknown.most_common(50)),
    }
