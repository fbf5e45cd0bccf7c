"""`usage` beside ccusage, on Claude Code's transcripts: the totals on the corpus, and the speed on ten times it."""

import json
import shutil
import statistics
from functools import partial

from bench import corpus
from bench.programs import Programs, median_seconds, row, seconds

_PEER = ("ccusage", "claude", "daily", "--offline", "--json")
_ROUNDS = 11


def run(programs: Programs) -> None:
    home = programs.home.with_name("used")
    for times, measure in ((1, _totals), (10, _speed)):
        corpus.multiply(programs.home, home, times)
        shutil.rmtree(home / ".codex", ignore_errors=True)
        with Programs(programs.forge_cli, home) as laid_out:
            laid_out.forge("import")
            measure(laid_out)
        shutil.rmtree(home)


def _totals(programs: Programs) -> None:
    ours, theirs = programs.forge("usage", "--all")["total"], json.loads(programs.run(*_PEER))["totals"]
    whole_input = theirs["inputTokens"] + theirs["cacheReadTokens"] + theirs["cacheCreationTokens"]
    for name, count in {
        "inputTokens": whole_input,
        "cacheReadTokens": theirs["cacheReadTokens"],
        "cacheWriteTokens": theirs["cacheCreationTokens"],
        "outputTokens": theirs["outputTokens"],
    }.items():
        row(f"usage: {name} (ccusage)", str(ours[name]), str(count), goal="equal")
    row("usage: dollars", f"{ours['cost'] or 0:.2f}", f"{theirs['totalCost']:.2f}", goal="within 5%")


def _speed(programs: Programs) -> None:
    ours = partial(programs.run, programs.forge_cli, "usage", "--all", "--json")
    row("usage, ten times: the first", f"{seconds(ours) * 1000:.0f} ms")
    rounds = [(seconds(ours), seconds(partial(programs.run, *_PEER))) for _ in range(_ROUNDS)]
    own, peer = (statistics.median(each) * 1000 for each in zip(*rounds, strict=True))
    row("usage, ten times (ccusage)", f"{own:.0f} ms", f"{peer:.0f} ms", peer / own, "10x faster, 100 ms")
    for by in ("model", "project", "session", "tool"):
        row(f"usage --by {by}, ten times", f"{median_seconds(partial(ours, '--by', by), _ROUNDS) * 1000:.0f} ms")
