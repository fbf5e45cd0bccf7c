"""Whole commands, each against its running daemon."""

import statistics
from functools import partial

from bench.programs import Programs, row, seconds

_ROUNDS = 21


def run(programs: Programs) -> None:
    programs.sync_agentsview()
    programs.forge("import")
    largest = max(programs.forge("sessions", "--all")["sessions"], key=lambda session: session["toolCalls"])
    chosen = ("--session", largest["id"])
    (body := programs.home / "body.md").write_text("Advice.\n" * 100)
    commands = {
        "signals --json": ("signals", *chosen),
        "sessions --all --json": ("sessions", "--all"),
        "marks --history --json": ("marks", "--history", *chosen),
        "tasks --json": ("tasks", *chosen),
        "extract --json, every turn": ("extract", 1, largest["turns"], *chosen),
        "brief --json": ("brief", *chosen),
        "notices --json": ("notices", *chosen),
        "tools --json": ("tools",),
        "commit --json": ("commit", "bench", "--description", "d", "--body-file", body, "--turns", 1, *chosen),
        "status --json": ("status",),
    }
    work = {name: partial(programs.run, programs.forge_cli, *words, "--json") for name, words in commands.items()}
    work["peer"] = partial(programs.run, "agentsview", "session", "list", "--json")
    programs.run("agentsview", "daemon", "start")
    try:
        # Taking turns spreads any background work over all of them; the first rounds warm up.
        rounds = [{name: seconds(command) for name, command in work.items()} for _ in range(_ROUNDS + 5)][5:]
    finally:
        programs.run("agentsview", "daemon", "stop")
    medians = {name: statistics.median(each[name] for each in rounds) * 1000 for name in work}
    peer = medians.pop("peer")
    for name, millis in medians.items():
        if name.startswith(("signals", "sessions")):
            row(f"{name} (session list)", f"{millis:.0f} ms", f"{peer:.0f} ms", peer / millis, "2x faster")
        else:
            row(name, f"{millis:.0f} ms")
