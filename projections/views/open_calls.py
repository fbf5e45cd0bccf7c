"""Calls to forge's MCP tools, and to subagents, that have no result yet. They show who is on the other end."""

import time
from typing import TypedDict

import msgspec

from forge.events.hosts.calls import DELEGATING_TOOLS, arguments
from forge.events.log.database import as_list, scalar
from forge.events.model import Data, digest
from forge.events.operation import operation
from forge.events.projects import git_folder
from forge.projections import scope
from forge.projections.query import Caller, Context, Session
from forge.projections.view import Rows, TurnEvent, View

_RECENT_SECONDS = 600


class Call(msgspec.Struct):
    call: str
    name: str
    arguments: str
    at: int
    open: bool = True


class State(msgspec.Struct):
    open: list[str] = []


def fold(state: State, rows: Rows[Call], events: list[TurnEvent]) -> None:
    for _turn, event in events:
        kind, data = event.type, event.data
        if kind == "tool/call" and _is_watched(data["name"]):
            rows.add(Call(data["call"], data["name"], _digest(arguments(data)), event.time))
            state.open.append(data["call"])
        elif state.open:
            # A call whose agent was killed never gets a result; the next turn closes it.
            moved_on = kind == "turn/start" or (kind == "user/message" and not data.get("joins"))
            for call in [call for call in state.open if moved_on or (kind == "tool/result" and call == data["call"])]:
                rows[call].open = False
                state.open.remove(call)


def _is_watched(name: str) -> bool:
    """Hosts put the server's name before a tool's. The user may have changed it, so the skill tools' own count too."""
    return "forge" in name or "skill_" in name or name in DELEGATING_TOOLS


def _digest(given: Data) -> str:
    return digest(msgspec.json.encode(given, order="sorted").decode())


def is_delegating(context: Context, session: Session) -> bool:
    names = as_list(DELEGATING_TOOLS)
    return bool(context.rows(VIEW, session, "AND open AND name IN (SELECT value FROM json_each(?))", names))


def has_subagent_at_work(context: Context, session: Session) -> bool:
    """Also one in the background, whose call returned at once."""
    sql = """SELECT 1 FROM view_sessions AS child JOIN view_turns AS latest USING (session)
             WHERE parent = ? AND child.last_at > ? AND turn = turns AND end_at IS NULL"""
    since = (time.time() - _RECENT_SECONDS) * 1000
    return is_delegating(context, session) or bool(scalar(context.db, sql, session.id, since))


class CallerParams(Caller, kw_only=True):
    call: str | None = None  # the host's id for the call, where it sends one
    host: str | None = None
    tool: str = ""
    arguments: Data = {}
    alone: bool = False  # whether to settle for the only live session


class Calling(TypedDict):
    session: str | None


@operation("caller")
def caller(context: Context, params: CallerParams) -> Calling:
    """The session that is making an MCP call, or None while the log does not show it."""
    db = context.db
    if params.call:
        keys = [key for (key,) in db.execute(f"SELECT session FROM {VIEW.table} WHERE call = ?", (params.call,))]
    else:
        near = scope.possible_callers(db, params.cwd, params.host)
        # A host that serves many projects starts the server in a folder that is none of them.
        adrift = not near and not (params.cwd and git_folder(params.cwd))
        possible = scope.possible_callers(db, None, params.host) if adrift else near
        sql = f"""SELECT session FROM {VIEW.table}
                  WHERE open AND substr(name, -length(?1)) = ?1 AND arguments = ?2 AND at > ?3"""
        calls = db.execute(sql, (params.tool, _digest(params.arguments), (time.time() - _RECENT_SECONDS) * 1000))
        keys = [key for (key,) in calls if key in possible]
        if not keys and params.alone:
            keys = [key for key, is_main in near.items() if is_main]
    if len(set(keys)) != 1:
        return {"session": None}
    return {"session": scalar(db, "SELECT id FROM sessions WHERE key = ?", keys[0])}


VIEW = View("open_calls", Call, State, fold, over="own sessions")
