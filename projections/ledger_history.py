"""When an entry of the tool ledger was proposed, moved or given a note."""

import msgspec

from forge.events.log import team
from forge.events.model import TEAM_PROJECT, Data, Event, iso
from forge.events.projects import remote_of
from forge.projections.query import Caller, Context
from forge.projections.views import ledger


class HistoryParams(Caller, kw_only=True):
    project: str
    tool: str


def history(context: Context, params: HistoryParams) -> Data:
    """In the ledger's order, with the changes of teammates and of other clones if the project is shared."""
    remote = remote_of(params.project)
    shared = any(share.remote == remote for share in team.shares(context.db))
    changes: list[Data] = []
    latest = 0
    for row in context.rows(ledger.VIEW, context.decisions(), "AND tool = ? ORDER BY clock, origin, key", params.tool):
        if row.project not in (params.project, f"{TEAM_PROJECT}{remote}") and not (shared and row.remote == remote):
            continue
        event = msgspec.msgpack.decode(row.event, type=Event)
        status = before = changes[-1]["status"] if changes else None
        at = event.data.get("importedTimes", [event.time])[-1]
        if "importedTimes" not in event.data or at >= latest:
            status, latest = event.data.get("status", before or "candidate"), at
        if status != before or event.data.get("note"):
            changes.append({"at": iso(at), "from": before, "status": status, "note": event.data.get("note", "")})
    return {"changes": changes}
