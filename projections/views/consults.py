"""Every call to an outside expert. What was said is in a session of the call's own, which can be forgotten."""

from typing import NotRequired, TypedDict

import msgspec

from forge.config.errors import ForgeError
from forge.events.log.database import scalar
from forge.events.log.read import event_at
from forge.events.model import Data, Millis, iso, short_id
from forge.events.operation import operation
from forge.projections.query import Context, Positive, ProjectParams
from forge.projections.text import preview
from forge.projections.view import NoState, Rows, TurnEvent, View


class Call(msgspec.Struct):
    id: str
    at: int
    expert: str
    operation: str
    options: bytes
    size: int
    project: str | None
    text_session: str | None
    approved: bool
    state: str = "open"  # Only the caller's machine can tell whether it is still running or was cut off.
    ended_at: int | None = None
    code: str | None = None
    conversation: str | None = None


def fold(_: NoState, rows: Rows[Call], events: list[TurnEvent]) -> None:
    for _turn, event in events:
        if event.type == "consult/request" and not rows.get(event.data["call"]):
            data = event.data
            asked = data["expert"], data["operation"], msgspec.json.encode(data["options"]), data["bytes"]
            rows.add(Call(data["call"], event.time, *asked, data["project"], data["session"], data["approved"]))
        elif event.type == "consult/outcome" and (row := rows.get(event.data["call"])):
            row.state, row.ended_at = event.data["state"], event.time
            row.code, row.conversation = event.data.get("code"), event.data.get("conversationId")


class CallsParams(ProjectParams, kw_only=True):
    id: str | None = None
    limit: Positive = 10
    open_since: Millis | None = None  # only calls from then on that have no outcome


class ShownCall(TypedDict):
    id: str
    at: str
    endedAt: str | None
    expert: str
    operation: str
    state: str
    code: str | None
    conversationId: str | None
    options: Data
    bytes: int
    approved: bool
    project: str | None
    session: str | None
    text: str | None
    answer: NotRequired[str | None]  # only when it is asked for by its id


class Calls(TypedDict):
    calls: list[ShownCall]


@operation("consult/calls")
def calls(context: Context, params: CallsParams) -> Calls:
    project = None if params.id else params.only_project
    clause = """AND (?2 IS NULL OR project IS NULL OR project = ?2) AND (?3 IS NULL OR id = ?3)
                AND (?4 IS NULL OR state = 'open' AND at >= ?4) ORDER BY at DESC LIMIT ?5"""
    rows = context.rows(VIEW, context.decisions(), clause, project, params.id, params.open_since, params.limit)
    if params.id is not None and not rows:
        raise ForgeError("call_not_found", f"no call has the id {params.id!r}", "See `forge-cli consult calls --all`.")
    return {"calls": [_shown(context, row, whole=params.id is not None) for row in rows]}


def _shown(context: Context, row: Call, whole: bool) -> ShownCall:
    options, text = msgspec.json.decode(row.options), _said(context, row, "question")
    shown: ShownCall = {
        "id": row.id,
        "at": iso(row.at),
        "endedAt": None if row.ended_at is None else iso(row.ended_at),
        "expert": row.expert,
        "operation": row.operation,
        "state": row.state,
        "code": row.code,
        "conversationId": row.conversation or options.get("conversationId"),
        "options": options,
        "bytes": row.size,
        "approved": row.approved,
        "project": row.project,
        "session": row.text_session,
        "text": text if whole else text and preview(text),
    }
    return {**shown, "answer": _said(context, row, "answer")} if whole else shown


def _said(context: Context, row: Call, event_id: str) -> str | None:
    sql = """SELECT max(position) FROM sessions JOIN streams ON streams.session = sessions.key
             JOIN ids ON stream = streams.key WHERE sessions.id = ? AND NOT forgotten AND ids.id = ?"""
    position = scalar(context.db, sql, row.text_session, short_id(f"{row.id}-{event_id}"))
    return event_at(context.db, position).data.get("text") if position else None


VIEW = View("consults", Call, NoState, fold, over="decisions")
