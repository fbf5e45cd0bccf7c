"""The tool-candidate ledger: for each project, the tools that agents wished they had."""

from collections import Counter
from typing import Literal

import msgspec

from forge.config.errors import ForgeError
from forge.events.model import Data, Event, digest, iso
from forge.events.projects import project_of
from forge.events.types import TurnName
from forge.projections.mining import rewriting
from forge.projections.query import Context, Query, Wide
from forge.projections.signals import evidence
from forge.projections.view import NoState, Placed, Rows, View

Status = Literal["candidate", "forged", "abandoned"]


class Entry(msgspec.Struct):
    created_at: int
    updated_at: int
    status: str = "candidate"
    plugin: str = ""
    skill: str = ""
    description: str = ""
    why: str = ""
    need: str = ""
    forged_at: int | None = None
    notes: list[str] = []
    turns: list[TurnName] = []
    imported_turns: list[int] = []  # The original plugin did not record their sessions.


class LedgerRow(msgspec.Struct):
    key: str
    project: str
    tool: str
    entry: bytes


_ENTRY = msgspec.msgpack.Decoder(Entry)


def fold(_: NoState, rows: Rows[LedgerRow], events: list[Placed]) -> None:
    for _turn, event in events:
        if event.type == "tool-candidate/change":
            project, tool = event.data["project"], event.data["tool"]
            row = rows.get(key := f"{digest(project)}:{tool}")
            entry = _changed(_ENTRY.decode(row.entry) if row else None, event)
            rows.add(LedgerRow(key, project, tool, msgspec.msgpack.encode(entry)))


def _changed(entry: Entry | None, event: Event) -> Entry:
    change = event.data
    created_at, at = change.get("importedTimes", (event.time, event.time))
    entry = entry or Entry(created_at, at)
    # An imported entry adds its evidence, but does not undo what was decided here since.
    if "importedTimes" not in change or at >= entry.updated_at:
        entry.updated_at = at
        for field in ("status", "plugin", "skill", "description", "why", "need"):
            setattr(entry, field, change.get(field, getattr(entry, field)))
    entry.forged_at = (entry.forged_at or at) if entry.status == "forged" else None
    if change.get("note"):
        entry.notes.append(change["note"])
    entry.turns += [turn for turn in change.get("turns", ()) if turn not in entry.turns]
    entry.imported_turns = sorted({*entry.imported_turns, *change.get("importedTurns", ())})
    return entry


def by_need(context: Context, params: Wide) -> dict[str, tuple[str, Entry]]:
    """The tools that came from mined candidates."""
    entries = ((row.tool, _ENTRY.decode(row.entry)) for row in _rows(context, params))
    return {entry.need: (tool, entry) for tool, entry in entries if entry.need}


def _rows(context: Context, params: Wide, tool: str | None = None) -> list[LedgerRow]:
    project = None if params.all or not params.cwd else project_of(params.cwd)
    clause = "AND (?2 IS NULL OR project = ?2) AND (?3 IS NULL OR tool = ?3) ORDER BY tool, project"
    return context.rows(VIEW, context.decisions(), clause, project, tool)


class ToolsParams(Wide, kw_only=True):
    tool: str | None = None
    status: Status | None = None


def tools(context: Context, params: ToolsParams) -> Data:
    found = [_shown(context, row) for row in _rows(context, params, params.tool)]
    if params.tool is not None and not found:
        message = f"this project's ledger has no tool {params.tool!r}"
        raise ForgeError("tool_not_found", message, "See `forge-cli tools`, or add it with `commit --kind tool`.")
    return {
        "tools": [entry for entry in found if params.status in (None, entry["status"])],
        "counts": {"candidate": 0, "forged": 0, "abandoned": 0} | Counter(entry["status"] for entry in found),
    }


def _shown(context: Context, row: LedgerRow) -> Data:
    entry = _ENTRY.decode(row.entry)
    quoted = evidence(context, entry.turns)
    return {
        "tool": row.tool,
        "project": row.project,
        "plugin": entry.plugin,
        "skill": entry.skill,
        "status": entry.status,
        "description": entry.description,
        "why": "\n\n".join([entry.why, *entry.notes]),
        "notes": entry.notes,
        "turns": sorted({*entry.imported_turns, *(turn["turn"] for turn in quoted)}),
        "evidence": quoted,
        "candidate": entry.need or None,
        "rewriting": rewriting.since(context, row.project, entry.need, entry.forged_at),
        "createdAt": iso(entry.created_at),
        "updatedAt": iso(entry.updated_at),
    }


VIEW = View("ledger", LedgerRow, NoState, fold)
QUERIES = [Query("tools", ToolsParams, tools, indexed=True)]
