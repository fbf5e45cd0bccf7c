"""Imagined teams' histories, mined in memory. `tests/projections/mining/imagined_teams.txt` describes the format."""

import json
import re
import sqlite3
from collections import defaultdict
from itertools import count
from typing import NamedTuple

from forge.events.model import Event
from forge.projections.findings import by_cause
from forge.projections.habits.recurring import Saying, habits
from forge.projections.habits.requests import requests_in
from forge.projections.mining.index import INDEX, State, derive, store
from forge.projections.query import Context

SESSIONS = 3
_AROUND = """
CREATE TABLE sessions (key INTEGER PRIMARY KEY, id TEXT);
CREATE TABLE view_sessions (session INTEGER PRIMARY KEY, parent TEXT, fork_of TEXT, project TEXT);
"""
_VARIANTS = re.compile(r"\{([^{}|]*)\|([^{}|]*)\|([^{}|]*)\}")


class Episode(NamedTuple):
    kind: str
    name: str
    advice: str
    calls: list[str]


def teams_in(text):
    teams = {}
    for line in text.splitlines():
        if line.startswith("# "):
            episodes = teams[line[2:]] = []
        elif line.startswith("  "):
            episodes[-1].calls.append(line[2:])
        elif found := re.fullmatch(r"(lesson|habit|noise|unsafe) ?([\w-]*):? ?(.*)", line):
            episodes.append(Episode(*found.groups(), []))
    return teams


def _events(line, variant):
    line = _VARIANTS.sub(lambda found: found[variant + 1], line).replace("¦", "|")
    command, _, output = line.partition(" =>")
    tool, _, given = command.partition(" ")
    output = output[1:].replace("\\n", "\n").replace("\\t", "\t")
    result = {"output": output.removeprefix("!"), "error": output.startswith("!")}
    if tool == "Edit":
        call = {"name": tool, "input": {"file_path": given}}
    elif given.startswith('{"') or given == "{}":
        call = {"name": tool, "input": json.loads(given)}
    else:
        call = {"name": "Bash", "input": {"command": command}}
    return [("tool/call", call | {"call": "c"}), ("tool/result", result | {"call": "c"})]


def lessons_of(episodes):
    """Each listed lesson, with the episode that most of it comes from."""
    db, clock, origins = sqlite3.connect(":memory:"), count(1), []
    db.executescript(_AROUND + INDEX.schema)
    for variant in range(SESSIONS):
        for episode in episodes:
            given = [("session/start", {"cwd": "/w"}), *(e for line in episode.calls for e in _events(line, variant))]
            events = [Event(id="e", type=kind, time=next(clock), data=data) for kind, data in given]
            for event in events:
                event.position = event.time
            key = len(origins)
            origins.append(episode)
            db.execute("INSERT INTO sessions VALUES (?, ?)", (key, str(key)))
            db.execute("INSERT INTO view_sessions VALUES (?, NULL, NULL, '/w')", (key,))
            store(db, list(derive(key, State(), [(1, event) for event in events])))
    found = []
    for group in by_cause.group(Context(db, None), "(SELECT key FROM sessions)", {}).listed.values():
        sources = [origins[int(each.session)] for each in group.occurrences]
        found.append((max(sources, key=sources.count), group))
    db.close()
    return found


def habits_of(prompts):
    """Each prompt is a session's. Gives each habit with the prompts that it was found in."""
    families, sayings = defaultdict(set), defaultdict(list)
    for at, text in enumerate(prompts):
        for each in requests_in(text.replace("\\n", "\n")):
            terms = " ".join(each.terms)
            families[terms].add(str(at))
            sayings[terms].append(Saying(at, at, 1, terms, each.stressed, each.rides, at, str(at)))
    found = habits(families, lambda requests: [each for terms in requests for each in sayings[terms]])
    return [(habit, [prompts[at] for at in sorted(habit.positions)]) for habit in found]
