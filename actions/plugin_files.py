"""Imports what a host's earlier skill plugin kept in a project: its ledger, and which turns it had distilled."""

from datetime import datetime
from pathlib import Path
from typing import Literal, TypedDict

import msgspec

from forge.actions import distill
from forge.actions.files import file_errors
from forge.actions.workspace import Workspace
from forge.config.errors import ForgeError
from forge.config.hosts import HOSTS
from forge.events.client.shapes import Json, NewEvent
from forge.events.jsonline import mend
from forge.events.model import digest


class _Entry(msgspec.Struct, rename="camel"):
    plugin: str = ""
    skill: str = ""
    why: str = ""
    status: Literal["candidate", "forged", "abandoned"] = "candidate"
    turns: list[int | None] = []
    created_at: datetime | None = None
    updated_at: datetime | None = None


class _Turn(msgspec.Struct):
    turn: int | None = None
    wasted: bool | None = None


class _File(msgspec.Struct, rename="camel"):
    """The ledger has `candidates` by name; an index has `turns`; a mark has `candidates` as a list."""

    session_id: str | None = None
    turns: list[_Turn] = []
    candidates: dict[str, _Entry] | list[_Turn] = []


class PluginFiles(TypedDict):
    files: int
    tools: int
    distilled: int
    warnings: list[str]


def import_files(workspace: Workspace, files: list[str], strict: bool) -> PluginFiles:
    """Importing again adds nothing. Unless `strict`, a file that cannot be used is a warning."""
    totals: PluginFiles = {"files": len(files), "tools": 0, "distilled": 0, "warnings": []}
    for path in map(Path, files):
        try:
            content = _read(path)
            if isinstance(content.candidates, dict):
                inside = any(path.parent.name == host.plugin_folder for host in HOSTS.values())
                project = workspace.changed(cwd=str(path.parent.parent)) if inside else workspace
                if not workspace.settings.excludes(project.cwd):
                    totals["tools"] += workspace.decide(_ledger_events(project.project, content.candidates))
            else:
                numbers = [each.turn for each in (*content.turns, *content.candidates) if each.wasted and each.turn]
                turns = distill.look_up(workspace.changed(session=content.session_id or ""), numbers, host_numbers=True)
                totals["distilled"] += workspace.decide([_distilled_event(name) for name in turns.names])
                totals["warnings"] += turns.warnings()
        except ForgeError as error:
            if strict and error.code != "session_not_found":
                raise
            advice = "; import its transcript, then this file again" if error.code == "session_not_found" else ""
            totals["warnings"].append(f"{path.name}: {error.message}{advice}")
    return totals


def _read(path: Path) -> _File:
    with file_errors():
        content = mend(path.read_bytes())
    try:
        return msgspec.json.decode(content, type=_File)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise ForgeError("unknown_format", f"{path} cannot be read: {error}", "Correct the file.") from None


def _ledger_events(project: str, entries: dict[str, _Entry]) -> list[NewEvent]:
    events: list[NewEvent] = []
    for tool, entry in entries.items():
        times = [
            max(round(moment.timestamp() * 1000), 0) if moment else 0 for moment in (entry.created_at, entry.updated_at)
        ]
        data = {
            "project": project,
            "tool": tool,
            "importedTimes": times,
            "importedTurns": list(filter(None, entry.turns)),
        }
        data |= {"plugin": entry.plugin, "skill": entry.skill, "why": entry.why, "status": entry.status}
        events.append({"id": f"imported:{digest(repr(data))}", "type": "tool-candidate/change", "data": data})
    return events


def _distilled_event(name: Json) -> NewEvent:
    return {"id": f"imported:{digest(repr(name))}", "type": "turn/distilled", "data": {"turns": [name]}}
