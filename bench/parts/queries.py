"""Whole commands beside the peer's, each against its running daemon."""

import statistics
from functools import partial

from bench.programs import Programs, row, seconds

_ROUNDS = 21
_SEARCHES = ("timeout", "permission denied", "error")  # from rare to very common


def run(programs: Programs) -> None:
    programs.sync_agentsview()
    programs.forge("import")
    commands = {
        "signals --json": ("signals", "--session", programs.largest_session()["id"]),
        "sessions --all --json": ("sessions", "--all"),
    } | {f"search {query}": ("search", query, "--all") for query in _SEARCHES}
    work = {name: partial(programs.run, programs.forge_cli, *words, "--json") for name, words in commands.items()}
    work["peer"] = partial(programs.run, "agentsview", "session", "list", "--json")
    for query in _SEARCHES:
        work[f"peer search {query}"] = partial(
            programs.run, "agentsview", "session", "search", query, "--fts", "--json"
        )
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
        elif theirs := medians.get(f"peer {name}"):
            row(f"{name} (--fts)", f"{millis:.0f} ms", f"{theirs:.0f} ms", theirs / millis, "2x faster")
