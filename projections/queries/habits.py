"""Listing habits, each with whether the instruction files have it already."""

import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Literal, TypedDict

from forge.events.operation import Command, Group, Tool, operation
from forge.projections import instructions
from forge.projections.findings import habits
from forge.projections.findings.finding import Finding, State
from forge.projections.findings.queries import ListParams, section_of
from forge.projections.query import Context


class Typed(TypedDict):
    session: str
    turn: int
    text: str


class Habit(TypedDict):
    id: str
    kind: Literal["rule", "routine"]
    text: str
    state: State
    sessions: int
    count: int
    lastAt: str
    projects: list[str]
    alreadyIn: str | None
    ignored: bool
    examples: list[Typed]


class Habits(TypedDict):
    habits: list[Habit]
    counts: dict[str, int]


@operation(
    "habits",
    command=Command("habits", "list the rules that you repeat and the routines that you retype", Group.KEEPING),
    tool=Tool("habits", "Rules and routines that the user keeps retyping."),
    scans=True,
    indexed=True,
)
def list_habits(context: Context, params: ListParams) -> Habits:
    section = section_of(context, habits.KIND, params, whole=True)
    here = [params.cwd] if params.cwd and not params.all else []
    rows = [_shown(each, here or each.projects) for each in section.findings]
    return {"habits": rows, "counts": {str(state): count for state, count in section.counts.items()}}


def _shown(finding: Finding, folders: list[str]) -> Habit:
    rule = finding.draft and finding.draft.line
    file = next(_files_with(rule, folders), None) if rule else None
    return {
        "id": finding.id,
        "kind": "rule" if rule else "routine",
        "text": finding.title,
        "state": finding.state,
        "sessions": finding.sessions,
        "count": finding.count,
        "lastAt": finding.last_at,
        "projects": finding.projects,
        "alreadyIn": str(file) if file else None,
        # Only a file that has not changed since is known to have said it then.
        "ignored": bool(file and file.stat().st_mtime < datetime.fromisoformat(finding.last_at).timestamp()),
        "examples": [{"session": each.session, "turn": each.turn, "text": each.command} for each in finding.examples],
    }


def _files_with(rule: str, folders: list[str]) -> Iterator[Path]:
    for folder in folders:
        files = instructions.read(folder) if os.path.isabs(folder) and os.path.isdir(folder) else {}
        yield from (file for file, text in files.items() if instructions.says(text, rule))
