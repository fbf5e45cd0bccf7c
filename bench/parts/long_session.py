"""A session of 2,000 turns that was followed live, and so is stored in many small blocks."""

import random
from functools import partial

from bench.interfaces import pages
from bench.programs import Programs, median_seconds, row
from examples import shop
from forge.events.client import Client

_TURNS = 2000


def run(programs: Programs) -> None:
    programs.forge("import")
    story = shop.Story(random.Random(1), str(programs.home), "A long session")
    story.work(_TURNS)
    with Client(programs.forge_home, start=False) as client:
        for start in range(0, len(story.events), 3):
            client.append(story.id, story.events[start : start + 3])
    for command in (("signals",), ("brief",), ("extract", _TURNS)):
        taken = median_seconds(partial(programs.forge, *command, "--session", story.id), 11)
        row(f"{command[0]}, {_TURNS:,} turns", f"{taken * 1000:.0f} ms")
    with pages.served(programs) as seconds_for:
        for turn in (1, _TURNS):
            row(
                f"page: turn {turn:,} of {_TURNS:,}", f"{seconds_for('/session', id=story.id, turn=turn) * 1000:.0f} ms"
            )
