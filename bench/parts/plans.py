"""Each plan action as a whole command, beside `status`, the least that a command to the daemon costs."""

import statistics
from collections import defaultdict
from functools import partial

from bench.programs import Programs, row, seconds

_ROUNDS = 11
_SIZES = (10, 1000)


def run(programs: Programs) -> None:
    programs.forge("daemon", "start")
    taken = defaultdict(list)
    for turn in range(_ROUNDS):
        for size in _SIZES:
            outline, name = programs.home / "outline.txt", f"bench-{size}-{turn}"
            outline.write_text("".join(f"Move module {number} to the new interface\n" for number in range(size)))
            for action, *words in (
                ("create", name, "--tasks-file", outline),
                ("update", name, f"1.{size // 2}", "completed"),
                ("snapshot", name),
                ("validate", name),
                ("scan",),
                ("show", name),
                ("history", name),
                ("archive", name, "--force"),
            ):
                taken[size, action].append(seconds(partial(programs.forge, "plan", action, *words)))
            taken["floor"].append(seconds(partial(programs.forge, "status")))
    millis = {key: statistics.median(each) * 1000 for key, each in taken.items()}
    floor = millis.pop("floor")
    for (size, action), ours in millis.items():
        row(f"plan {action}, {size:,} tasks (status)", f"{ours:.0f} ms", f"{floor:.0f} ms", ours / floor)
