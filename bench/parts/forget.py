"""`forget` of many tiny sessions, until the file is rewritten. Four times as many should take four times as long."""

import shutil
from functools import partial

from bench.programs import Programs, row, seconds
from tests.support import tiny_sessions

_FEW, _MANY = 5000, 20_000


def run(programs: Programs) -> None:
    for shape in tiny_sessions.SHAPES:
        for choice in (("--project", "/gone"), ("--before", "2000-01-01")):
            few, many = (_measured(programs, shape, count, choice) for count in (_FEW, _MANY))
            row(f"forget {choice[0]}, {_MANY:,}: {shape}", f"{many:.1f} s", goal=f"10 s; {_FEW:,} take {few:.1f} s")


def _measured(programs: Programs, shape: str, count: int, choice: tuple[str, str]) -> float:
    home = programs.home.with_name("tiny")
    with Programs(programs.forge_cli, home) as tiny:
        tiny.forge_home.mkdir(0o700, parents=True)
        tiny_sessions.record(tiny.forge_home, shape, count).close()
        tiny.forge("search", "prompt", "--all")  # It waits for the indexes.
        taken = seconds(partial(tiny.forge, "forget", *choice, "--yes"))
        assert tiny.forge("sessions", "--all")["total"] <= count // 4
    shutil.rmtree(home)
    return taken
