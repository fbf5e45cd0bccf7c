"""A cold import, from no daemon and no database until everything can be queried."""

import statistics
from pathlib import Path

from bench.programs import Programs, peak_memory, row, seconds


def run(programs: Programs) -> None:
    ours, theirs = [], []
    for _ in range(3):
        programs.reset()
        theirs.append(seconds(programs.sync_agentsview))
        ours.append(seconds(lambda: programs.forge("import")))
    forge, peer = statistics.median(ours), statistics.median(theirs)
    row("Cold import (agentsview)", f"{forge:.2f} s", f"{peer:.2f} s", peer / forge, "4x faster")
    row("Rebuild", f"{seconds(lambda: programs.forge('rebuild')):.2f} s")

    programs.forge("daemon", "stop")
    forge, peer = _size(programs.forge_home, "*.db*"), _size(programs.home / ".agentsview", "sessions.db*")
    row("Database size (agentsview)", f"{forge:.0f} MB", f"{peer:.0f} MB", peer / forge, "3x smaller")

    # In a run of its own, since sampling takes time from a two-core machine.
    programs.reset()
    peer = peak_memory(programs, programs.sync_agentsview)
    forge = peak_memory(programs, lambda: programs.forge("import"))
    row("Import memory, all processes (agentsview)", f"{forge:.0f} MB", f"{peer:.0f} MB", peer / forge, "150 MB")


def _size(folder: Path, pattern: str) -> float:
    return sum(path.stat().st_size for path in folder.glob(pattern)) / 1e6
