"""What the decisions keep of a session after it is forgotten: skills, ledger entries, instructions, plans and runs."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from forge.events.hosts import calls
from forge.events.log import team
from forge.events.log.database import as_list
from forge.events.log.read import stored
from forge.events.model import DECISIONS, TEAM_PROJECT, Event
from forge.projections import scope
from forge.projections.folders import is_within

Kind = Literal["skill", "offer", "tool", "line", "plan", "run"]
# A shorter line, such as `make test`, is anybody's. A longer one may have been cut when it was quoted.
_SHORTEST_QUOTE, _LONGEST_COMPARED = 20, 80
_TEXTS = ("description", "content", "why", "note", "title", "text", "message")
_LISTS = {"skill": "scripts", "offer": "scripts", "plan": "tasks"}


class Keeper(NamedTuple):
    kind: Kind
    name: str
    project: str | None = None  # None for the user's own skill, a plan and a run


def decisions(db: sqlite3.Connection) -> Iterator[tuple[Keeper, Event]]:
    """The decisions that can hold text, each with what it belongs to."""
    shared = {share.remote: share.folder for share in team.shares(db)}
    moved = scope.moved_projects(db)
    for event in stored(db, "session IN (SELECT key FROM sessions WHERE id = ?)", DECISIONS):
        data = event.data
        if event.type == "skill/version":
            yield Keeper("skill", data["name"], data["project"]), event
        elif event.type == "skill/offer":
            yield Keeper("offer", data["name"], shared.get(data["remote"], TEAM_PROJECT + data["remote"])), event
        elif event.type == "tool-candidate/change":
            project: str = shared.get(data.get("remote", "")) or data["project"]
            yield Keeper("tool", data["tool"], moved.get(project, project)), event
        elif event.type == "finding/kept":
            yield Keeper("line", data["finding"], data["project"]), event
        elif event.type.startswith("plan/"):
            yield Keeper("plan", data["path"]), event
        elif "run" in data:
            yield Keeper("run", str(data["run"])), event


def keepers(db: sqlite3.Connection, sessions: list[int], names: set[str], folder: str | None) -> list[Keeper]:
    """Those that name one of the sessions as a source, or repeat a line of an earlier prompt or call of one.

    The words matter too, since a draft that was saved, edited and then committed names no turn. When a whole
    folder is forgotten, its plans and runs are named too.
    """
    found: set[Keeper] = set()
    texts: dict[tuple[Keeper, str], int] = {}  # each with the time at which it was first kept
    for keeper, event in decisions(db):
        data = event.data
        sources = [turn["session"] for turn in data.get("turns", ())] if keeper.kind in ("skill", "tool") else []
        if keeper.kind == "line":
            sources = data.get("sessions", [])
            if data.get("undo"):  # Only the file had its words.
                found.discard(keeper)
        if not names.isdisjoint([str(data.get("session")), *sources]):
            found.add(keeper)
        if keeper.kind in ("plan", "run") and folder and is_within(str(data.get("project")), folder):
            found.add(keeper)
        listed = data.get(_LISTS[keeper.kind], ()) if keeper.kind in _LISTS else ()
        parts = [data, *(each for each in listed if isinstance(each, dict))]
        if text := " ".join(word for part in parts for key in _TEXTS for word in str(part.get(key, "")).split()):
            texts.setdefault((keeper, text), event.time)
    by_opening: dict[str, set[tuple[Keeper, str]]] = defaultdict(set)
    for keeper, text in texts:
        for word in () if keeper in found else re.finditer(r"(?<!\w)\S", text):
            by_opening[text[word.start() : word.start() + _SHORTEST_QUOTE]].add((keeper, text))
    # Every reading counts, and what was corrected since.
    for event in stored(db, "session IN (SELECT value FROM json_each(?))", as_list(sessions)) if by_opening else ():
        for line in _typed_lines(event):
            for keeper, text in by_opening.get(line[:_SHORTEST_QUOTE], ()):
                # What comes later follows the skill, and not the other way round.
                if event.time <= texts[keeper, text] and line[:_LONGEST_COMPARED] in text:
                    found.add(keeper)
    return sorted(found, key=lambda each: (each.kind, each.name, each.project or ""))


def _typed_lines(event: Event) -> Iterator[str]:
    if event.type == "user/message":
        values = [event.data["text"]]
    elif event.type == "tool/call":
        values = calls.texts(event.data)
    else:
        return
    for line in (line for value in values for line in value.splitlines()):
        if len(words := line.split()) > 1 and len(line := " ".join(words)) >= _SHORTEST_QUOTE:
            yield line
