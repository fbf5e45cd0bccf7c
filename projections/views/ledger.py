"""The tool-candidate ledger: for each project, the tools that agents wished they had."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, TypedDict

import msgspec

from forge.config.errors import ForgeError
from forge.config.hosts.facts import Host
from forge.config.paths import checkout_of
from forge.events.log import team
from forge.events.model import TEAM_PROJECT, Event, iso, unqualified
from forge.events.operation import Cli, Command, Group, Mcp, Tool, operation
from forge.events.projects import project_of, remote_of
from forge.events.types import TurnName
from forge.projections import scope
from forge.projections.findings import effect, uses
from forge.projections.queries.turn_names import Evidence, evidence
from forge.projections.query import Caller, Context, ProjectParams
from forge.projections.skills import condition
from forge.projections.view import NoState, Rows, TurnEvent, View
from forge.projections.views import skills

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
    script: str = ""  # its name among those of the skill
    forged_at: int | None = None
    notes: list[str] = []
    turns: list[TurnName] = []
    imported_turns: list[int] = []  # The original plugin did not record their sessions.


class Change(msgspec.Struct):
    """Changes are kept apart, since a teammate's may arrive after ones that it comes before."""

    key: str
    clock: int
    origin: str
    project: str
    remote: str | None
    tool: str
    event: bytes


class Listed(NamedTuple):
    tool: str
    project: str
    entry: Entry


_EVENT = msgspec.msgpack.Decoder(Event)


def fold(_: NoState, rows: Rows[Change], events: list[TurnEvent]) -> None:
    for _turn, event in events:
        if event.type == "tool-candidate/change":
            data = event.data
            origin, project = data.get("origin", ""), data["project"]
            # One change can come both in an export and from the team.
            key = f"{origin}:{unqualified(event.id) if project.startswith(TEAM_PROJECT) else event.id}"
            if not rows.get(key):
                packed = msgspec.msgpack.encode(event)
                rows.add(Change(key, data.get("clock", 0), origin, project, data.get("remote"), data["tool"], packed))


def _times(event: Event) -> tuple[int, int]:
    """When the entry was made, if this is its first change, and when it was changed."""
    created_at, at = event.data.get("importedTimes", (event.time, event.time))
    return created_at, at


def _changed(entry: Entry | None, event: Event) -> Entry:
    change = event.data
    created_at, at = _times(event)
    entry = entry or Entry(created_at, at)
    # An imported entry adds its evidence, but does not undo what was decided here since.
    if "importedTimes" not in change or at >= entry.updated_at:
        entry.updated_at = at
        if change.get("replaces"):
            entry.forged_at, entry.turns, entry.imported_turns = None, [], []
        for field in ("status", "plugin", "skill", "description", "why", "need", "script"):
            setattr(entry, field, change.get(field, getattr(entry, field)))
    entry.forged_at = (entry.forged_at or at) if entry.status == "forged" else None
    if change.get("note"):
        entry.notes.append(change["note"])
    entry.turns += [turn for turn in change.get("turns", ()) if turn not in entry.turns]
    entry.imported_turns = sorted({*entry.imported_turns, *change.get("importedTurns", ())})
    return entry


def by_need(context: Context, params: ProjectParams) -> dict[str, tuple[str, Entry]]:
    """The tools that came from mined candidates."""
    return {each.entry.need: (each.tool, each.entry) for each in _entries(context, params) if each.entry.need}


def versions_of(context: Context, project: str, entry: Entry) -> list[skills.Version]:
    """Those of the skill that holds the entry's script, if this machine has it."""
    found = (
        skills.versions_by_skill(context, skills.SkillsParams(cwd=project, name=entry.skill)) if entry.script else []
    )
    return next((each for each in found if any(entry.script in one.script_digests() for one in each)), [])


def installed(context: Context, project: str, entry: Entry, cwd: str | None = None) -> str | None:
    """The path of the entry's script, if it is there to be run. The copy in the caller's own checkout comes first."""
    versions = versions_of(context, project, entry)
    if not versions or versions[-1].cause == "retire" or entry.script not in versions[-1].script_digests():
        return None
    folders = condition.folders_of(versions[-1])
    if versions[-1].project and cwd:
        folders.insert(0, Path(checkout_of(cwd) or cwd, Host.project_skills, entry.skill))
    return next(filter(os.path.isfile, (f"{folder}/scripts/{entry.script}" for folder in folders)), None)


def _changes(context: Context, here: str | None, tool: str | None) -> Iterator[tuple[str, Change]]:
    """In the order in which they apply, each with its project as seen from the project `here`.

    A shared project has one ledger, whichever machine or clone a change was made in.
    """
    shared = {share.remote: share.folder for share in team.shares(context.db)}
    moved = scope.moved_projects(context.db)
    if here and (remote := remote_of(here)):
        moved |= {TEAM_PROJECT + remote: here, shared.get(remote, here): here}
    clause = "AND (?2 IS NULL OR tool = ?2) ORDER BY clock, origin, key"
    for change in context.rows(VIEW, context.decisions(), clause, tool):
        project = shared.get(change.remote or "", change.project)
        yield moved.get(project, project), change


def _entries(context: Context, params: ProjectParams, tool: str | None = None) -> list[Listed]:
    here = project_of(params.cwd) if params.cwd else None
    entries: dict[tuple[str, str], Entry] = {}
    for project, change in _changes(context, here, tool):
        if params.all or here in (None, project):
            key = (change.tool, project)
            entries[key] = _changed(entries.get(key), _EVENT.decode(change.event))
    return [Listed(*key, entries[key]) for key in sorted(entries)]


class ToolsParams(ProjectParams, kw_only=True):
    tool: str | None = None
    status: Annotated[Status | None, Cli("list these, or with TOOL move it"), Mcp()] = None


class ShownEntry(TypedDict):
    tool: str
    project: str
    plugin: str
    skill: str
    status: str
    description: str
    why: str
    notes: list[str]
    turns: list[int]
    evidence: list[Evidence]
    candidate: str | None
    script: str | None
    uses: int | None
    rewrites: int | None
    tokensSaved: int | None
    rewriting: effect.Rewriting | None
    createdAt: str
    updatedAt: str


class Ledger(TypedDict):
    tools: list[ShownEntry]
    counts: dict[str, int]


@operation(
    "tools",
    command=Command("tools", "list this project's tool candidates, or show or change one", Group.KEEPING),
    tool=Tool(
        "skill_tools", "List the project's proposed tools; with tool, show one or set its status, plugin or note."
    ),
    indexed=True,
)
def tools(context: Context, params: ToolsParams) -> Ledger:
    found = [_shown(context, row) for row in _entries(context, params, params.tool)]
    if params.tool is not None and not found:
        message = f"this project's ledger has no tool {params.tool!r}"
        raise ForgeError("tool_not_found", message, "See `forge-cli tools`, or add it with `commit --kind tool`.")
    return {
        "tools": [entry for entry in found if params.status in (None, entry["status"])],
        "counts": {"candidate": 0, "forged": 0, "abandoned": 0} | Counter(entry["status"] for entry in found),
    }


def _shown(context: Context, row: Listed) -> ShownEntry:
    entry = row.entry
    quoted = evidence(context, entry.turns)
    retired = skills.retired_spans(versions) if (versions := versions_of(context, row.project, entry)) else []
    skill = entry.skill if entry.script else None
    usage = uses.usage(context, row.project, entry.need, skill, entry.forged_at, retired)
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
        "script": installed(context, row.project, entry),
        "uses": usage.uses,
        "rewrites": usage.rewrites,
        "tokensSaved": usage.tokens_saved,
        "rewriting": effect.rewriting(context, row.project, entry.need, entry.forged_at, retired=retired),
        "createdAt": iso(entry.created_at),
        "updatedAt": iso(entry.updated_at),
    }


class HistoryParams(Caller, kw_only=True):
    project: str
    tool: str


Move = TypedDict("Move", {"at": str, "from": str | None, "status": str, "note": str})


class Moves(TypedDict):
    changes: list[Move]


@operation("tools/history")
def history(context: Context, params: HistoryParams) -> Moves:
    """When an entry was proposed, moved or given a note."""
    entry: Entry | None = None
    changes: list[Move] = []
    for project, change in _changes(context, params.project, params.tool):
        if project == params.project:
            event, before = _EVENT.decode(change.event), entry.status if entry else None
            entry, note = _changed(entry, event), event.data.get("note", "")
            if entry.status != before or note:
                changes.append({"at": iso(_times(event)[1]), "from": before, "status": entry.status, "note": note})
    return {"changes": changes}


VIEW = View("ledger", Change, NoState, fold, over="decisions")
