"""Which sessions there are: by date and host, by the file, commit or pull request that they made, and by descent."""

import re
from typing import Annotated, TypedDict

import msgspec

from forge.config.errors import ForgeError
from forge.events.log.database import as_list, column, get_meta
from forge.events.model import Data
from forge.events.operation import Cli, Command, Mcp, Tool, operation
from forge.projections import scope
from forge.projections.engine import forks
from forge.projections.locate.editors import editors_of
from forge.projections.query import Context, PeriodParams, Positive, Session, SessionParams
from forge.projections.text import preview
from forge.projections.views.sessions import SessionRow, ShownSession, described, shown

_Word = Annotated[str, msgspec.Meta(min_length=1, max_length=4096, pattern=r"^[^\0]*$")]
_PULL = re.compile(r"[#!]?0*(\d{1,9})|(https?://\S+/(?:pull|merge_requests)/(\d{1,9}))(?:[/#?]\S*)?")
_AMONG = "session IN (SELECT value FROM json_each(:{}))"
# A session that was resumed after the period has no activity in it merely by spanning it.
_ACTIVE = """last_at >= :since AND (last_at <= :until OR EXISTS (
    SELECT 1 FROM view_turns AS turn
    WHERE turn.session = view_sessions.session AND start_at <= :until AND turn.last_at >= :since))"""
_INDEX_ROWS = 10


class Filters(PeriodParams, kw_only=True):
    with_teammates = True
    host: Annotated[_Word | None, Cli("only this host's sessions")] = None
    file: Annotated[_Word | None, Cli("that edited this file or folder, in any worktree", "PATH"), Mcp(shape=str)] = (
        None
    )
    commit: Annotated[_Word | None, Cli("that made this commit", "SHA"), Mcp(shape=str)] = None
    pr: Annotated[_Word | int | None, Cli("that opened this pull request", "N"), Mcp(shape=int)] = None
    own: bool = False  # leave out teammates' sessions


class ListParams(Filters, kw_only=True):
    limit: Annotated[Positive | None, Cli("list at most N (without --json: 20)", for_people=20)] = None
    fold: Annotated[bool, Cli("count subagents in their parent's row, as the table does", for_people=True)] = False


class Listed(ShownSession):
    subagents: int  # that were folded into it


class Sessions(TypedDict):
    sessions: list[Listed]
    total: int


@operation("sessions", command=Command("sessions", "list sessions, or find those that made a file, commit or PR"))
def sessions(context: Context, params: ListParams) -> Sessions:
    db, owners = context.db, forks.shared_subagents(context.db)
    where, values = _matching(context, params)
    named = "view_sessions JOIN (SELECT key, id, origin FROM sessions) ON key = session"
    found = [
        key for (key,) in db.execute(f"SELECT session FROM {named} WHERE {where} ORDER BY last_at DESC, id", values)
    ]
    below = _folded(context, found, owners) if params.fold else dict.fromkeys(found, 0)
    keys = list(below)[: params.limit]
    sql = f"SELECT id, origin, view_sessions.* FROM {named} WHERE {_AMONG.format('keys')}"
    rows: dict[int, Listed] = {
        key: {**shown(name, origin, SessionRow(*fields), owners.get(key)), "subagents": below[key]}
        for name, origin, key, *fields in db.execute(sql, {"keys": as_list(keys)})
    }
    return {"sessions": [rows[key] for key in keys], "total": len(below)}


def _matching(context: Context, params: Filters) -> tuple[str, Data]:
    covered, values = scope.sessions_of(params)
    conditions = [f"session IN {covered}", *[scope.OWN] * params.own]
    if params.since is not None or params.until is not None:
        conditions.append(_ACTIVE)
        values["since"], values["until"] = params.period()
    if params.host:
        conditions.append("host = :host COLLATE NOCASE")
        values["host"] = params.host
    makers = {
        "file": editors_of(context.db, params.file, params.cwd) if params.file else None,
        "commit": _committers(context, params.commit) if params.commit else None,
        "pr": _openers(context, str(params.pr)) if params.pr is not None else None,
    }
    given = {name: as_list(keys) for name, keys in makers.items() if keys is not None}
    return " AND ".join([*conditions, *map(_AMONG.format, given)]), values | given


def _committers(context: Context, commit: str) -> list[int]:
    """Git printed only the start of the hash, so either may be the longer."""
    if not re.fullmatch(r"[\da-f]{4,64}", name := commit.strip().lower()):
        advice = "Give 4 or more of its hexadecimal digits; `git rev-parse` gives them for a name such as HEAD."
        raise ForgeError("invalid_params", f"{preview(commit)!r} is not a commit's hash", advice)
    sql = """SELECT session FROM view_made WHERE kind = 'commit' AND value GLOB ?1
             AND (value GLOB ?2 || '*' OR ?2 GLOB value || '*')"""
    return column(context.db, sql, name[:4] + "*", name)


def _openers(context: Context, pull: str) -> list[int]:
    if not (named := _PULL.fullmatch(pull.strip())):
        raise ForgeError("invalid_params", f"{preview(pull)!r} is no pull request", "Give its number or its address.")
    sql = """SELECT session FROM view_made WHERE kind = 'pr' AND value = ?1
             AND (?2 IS NULL OR detail = ?2 COLLATE NOCASE)"""
    return column(context.db, sql, named[1] or named[3], named[2])


def _folded(context: Context, found: list[int], owners: dict[int, str]) -> dict[int, int]:
    """Each one's topmost ancestor in the log, in the same order, with how many of them it stands for besides itself."""
    sql = "SELECT id, key FROM sessions WHERE key IN (SELECT session FROM view_sessions) ORDER BY origin = ?"
    keys = dict(context.db.execute(sql, (get_meta(context.db, "origin"),)))  # Of two with one id, ours comes last.
    parents = dict(context.db.execute("SELECT session, parent FROM view_sessions WHERE parent != ''")) | owners
    below: dict[int, int] = {}
    for key in found:
        line = [key]
        while (above := keys.get(parents.get(line[-1]))) is not None and above not in line:
            line.append(above)
        below[line[-1]] = below.get(line[-1], 0) + (len(line) > 1)
    return below


class Entry(TypedDict):
    id: str
    host: str | None
    lastAt: str
    title: str


class Index(TypedDict):
    sessions: list[Entry]
    total: int


@operation("sessions/index", tool=Tool("sessions", "Find sessions by date (3d), or the file, commit or PR they made."))
def index(context: Context, params: Filters) -> Index:
    found = sessions(context, ListParams(**msgspec.structs.asdict(params), limit=_INDEX_ROWS, fold=True))
    return {
        "sessions": [
            {
                "id": each["id"],
                "host": each["host"],
                "lastAt": each["lastAt"],
                "title": preview(each["title"] or "", 80),
            }
            for each in found["sessions"]
        ],
        "total": found["total"],
    }


class Relatives(TypedDict):
    parent: ShownSession | None
    forkOf: ShownSession | None
    subagents: list[ShownSession]  # the oldest first


@operation("session/relatives")
def relatives(context: Context, params: SessionParams) -> Relatives:
    """The sessions that one is related to, as far as they are in the log."""
    own = described(context, scope.resolve(context.db, params))

    def having(column: str, name: str | None) -> list[ShownSession]:
        """A teammate's session is stored under its id and its origin, but names others by their ids alone."""
        sql = f"""SELECT key, id FROM view_sessions JOIN sessions ON key = session
                  WHERE origin = ?2 AND {column} IN (?1, ?1 || '@' || ?2) ORDER BY last_at"""
        rows = context.db.execute(sql, (name and name.removesuffix(f"@{own['origin']}"), own["origin"])).fetchall()
        return [described(context, Session(*row)) for row in rows]

    return {
        "parent": next(iter(having("id", own["parent"])), None),
        "forkOf": next(iter(having("id", own["forkOf"])), None),
        "subagents": having("parent", own["id"]),
    }
