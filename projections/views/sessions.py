"""One row for each session."""

from typing import TypedDict

import msgspec

from forge.events.log.database import scalar
from forge.events.model import TEAM_PROJECT, Data, iso
from forge.events.operation import operation
from forge.events.types import OWN_TYPES
from forge.projections import scope
from forge.projections.engine import forks
from forge.projections.engine.history import TEAM_START
from forge.projections.query import Context, Session, SessionParams
from forge.projections.text import preview
from forge.projections.view import NoState, Rows, TurnEvent, View

_TITLE_RANKS = {"rewound prompt": 1, "prompt": 2, "summary": 3, "host": 4, "user": 5}
_LATEST_WINS = {"host": "host", "forkOf": "fork_of", "contextWindow": "context_window"}


class SessionRow(msgspec.Struct):
    only: int = 0
    host: str | None = None
    title: str | None = None
    title_rank: int = 0
    cwd: str | None = None
    project: str | None = None  # For a folder that is gone, `daemon/store/joining.py` may put its repository here.
    joined_by: str | None = None  # that repository's remote
    parent: str | None = None  # empty for a subagent that names none
    fork_of: str | None = None
    context_window: int | None = None
    turns: int = 0
    last_at: int = 0
    steps: int = 0
    tool_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


def fold(_: NoState, rows: Rows[SessionRow], events: list[TurnEvent]) -> None:
    if all(event.type in OWN_TYPES for _, event in events):
        return
    row = rows.get(0) or rows.add(SessionRow())
    for turn, event in events:
        kind, data = event.type, event.data
        if event.time > row.last_at and kind not in OWN_TYPES:
            row.last_at = event.time
        if turn > row.turns:
            row.turns = turn
        if kind == "step/end":
            _count(row, data, 1)
        elif kind == "tool/call":
            row.tool_calls += 1
        elif kind == "user/message" and row.title_rank < _TITLE_RANKS["prompt"]:
            _entitle(row, data["text"], "rewound prompt" if event.rewound else "prompt")
        elif kind == "session/title":
            _entitle(row, data["title"], data.get("by", "host"))
        elif kind == "session/start" and event.id == TEAM_START and not row.project:
            row.project = f"{TEAM_PROJECT}{data.get('team')}"
        elif kind == "session/start":
            _describe(row, data)


def revise_usage(rows: Rows[SessionRow], _: int, old: Data, new: Data) -> None:
    _count(rows[0], old, -1)
    _count(rows[0], new, 1)


def _count(row: SessionRow, usage: Data, sign: int) -> None:
    if not usage.get("compaction"):
        row.steps += sign
        row.input_tokens += sign * (usage.get("inputTokens") or 0)
        row.output_tokens += sign * (usage.get("outputTokens") or 0)


def _entitle(row: SessionRow, text: str, by: str) -> None:
    if _TITLE_RANKS[by] >= row.title_rank and (title := preview(text)):
        row.title, row.title_rank = title, _TITLE_RANKS[by]


def _describe(row: SessionRow, start: Data) -> None:
    for key, field in _LATEST_WINS.items():
        if start.get(key):
            setattr(row, field, start[key])
    if start.get("cwd") and not row.cwd:
        row.cwd, row.project = start["cwd"], start.get("project")
    # Where there are several, the query picks the true one; the row must only not depend on the order of reading.
    unnamed = "" if start.get("subagent") else row.parent
    row.parent = min(filter(None, (row.parent, start.get("parent"))), default=unnamed)


def totals(context: Context, session: Session) -> SessionRow:
    return next(iter(context.rows(VIEW, session)), SessionRow())


class ShownSession(TypedDict):
    id: str
    origin: str
    teammate: bool
    host: str | None
    title: str | None
    cwd: str | None
    project: str | None
    parent: str | None
    forkOf: str | None
    turns: int
    toolCalls: int
    inputTokens: int
    outputTokens: int
    lastAt: str


def shown(name: str, origin: str, row: SessionRow, owner: str | None) -> ShownSession:
    return {
        "id": name,
        "origin": origin,
        "teammate": (row.project or "").startswith(TEAM_PROJECT),
        "host": row.host,
        "title": row.title,
        "cwd": row.cwd,
        "project": row.project,
        "parent": owner or row.parent or None,
        "forkOf": None if row.parent else row.fork_of,
        "turns": row.turns,
        "toolCalls": row.tool_calls,
        "inputTokens": row.input_tokens,
        "outputTokens": row.output_tokens,
        "lastAt": iso(row.last_at),
    }


@operation("session")
def one_session(context: Context, params: SessionParams) -> ShownSession:
    return described(context, scope.resolve(context.db, params))


def described(context: Context, session: Session) -> ShownSession:
    origin = scalar(context.db, "SELECT origin FROM sessions WHERE key = ?", session.key)
    owner = forks.shared_subagents(context.db, [session.key]).get(session.key)
    return shown(session.id, origin, totals(context, session), owner)


VIEW = View("sessions", SessionRow, NoState, fold, revise_usage)
