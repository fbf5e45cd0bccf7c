"""When each entry of the tool ledger was proposed or given a status."""

import msgspec

from forge.events.model import Data, iso
from forge.projections.query import Caller, Context, Query
from forge.projections.view import Placed, Rows, View


class Move(msgspec.Struct):
    number: int
    at: int
    project: str
    tool: str
    status: str | None  # None for a change that leaves the status as it is
    note: str


class State(msgspec.Struct):
    count: int = 0


def fold(state: State, rows: Rows[Move], events: list[Placed]) -> None:
    for _turn, event in events:
        if event.type == "tool-candidate/change":
            change = event.data
            state.count += 1
            at = change["importedTimes"][1] if "importedTimes" in change else event.time
            rows.add(
                Move(state.count, at, change["project"], change["tool"], change.get("status"), change.get("note", ""))
            )


class HistoryParams(Caller, kw_only=True):
    project: str
    tool: str


def history(context: Context, params: HistoryParams) -> Data:
    """From the oldest: the proposal, then each change that moved the entry or added a note."""
    clause = "AND project = ? AND tool = ? ORDER BY at, number"
    changes: list[Data] = []
    for move in context.rows(VIEW, context.decisions(), clause, params.project, params.tool):
        before = changes[-1]["status"] if changes else None
        status = move.status or before or "candidate"
        if status != before or move.note:
            changes.append({"at": iso(move.at), "from": before, "status": status, "note": move.note})
    return {"changes": changes}


VIEW = View("ledger_moves", Move, State, fold)
QUERIES = [Query("tools/history", HistoryParams, history)]
