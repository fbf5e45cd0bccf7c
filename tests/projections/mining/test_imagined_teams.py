"""Lessons in many ecosystems, with untidy retries, among noise and among outputs that try to dictate advice."""

import json
import re
from itertools import count, product
from pathlib import Path
from typing import NamedTuple

from tests.support.forge import event, prompt

VARIANTS = re.compile(r"\{([^{}|]*)\|([^{}|]*)\|([^{}|]*)\}")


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
        elif found := re.fullmatch(r"(lesson|noise|unsafe) ?([\w-]*):? ?(.*)", line):
            episodes.append(Episode(*found.groups(), []))
    return teams


def events_of(line, variant):
    line = VARIANTS.sub(lambda found: found[variant + 1], line).replace("¦", "|")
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
    return [event("tool/call", call="c", **call), event("tool/result", call="c", **result)]


def test_each_lesson_has_its_advice_and_nothing_else_has_any(forge):
    clock = count(1_700_000_000_000, 1000)
    for team, episodes in teams_in(Path(__file__).with_name("imagined_teams.txt").read_text("utf-8")).items():
        for variant, (number, episode) in product(range(3), enumerate(episodes)):
            events = [event("session/start", cwd=f"/work/{team}"), prompt()]
            events += [each for line in episode.calls for each in events_of(line, variant)]
            forge.append(f"{team}-{variant}-{number}", *(each | {"time": next(clock)} for each in events))
        rows = forge.call("lessons", cwd=f"/work/{team}", limit=50)["lessons"]
        found = [(episodes[int(row["examples"][0]["session"].rpartition("-")[2])], row["advice"]) for row in rows]
        listed = [each.name for each, _ in found if each.kind != "unsafe"]
        assert sorted(listed) == sorted(each.name for each in episodes if each.kind == "lesson"), team
        for episode, advice in found:
            assert re.search(episode.advice, advice or "") if episode.kind == "lesson" else not advice, episode.name
