"""What the daemon costs at rest: after importing the corpus, and with 10,000 more transcripts to watch."""

import shutil
import time

from bench import corpus
from bench.programs import Programs, row

_TRANSCRIPTS = 10_000
_SETTLE_SECONDS, _IDLE_SECONDS = 8, 310  # The second covers one of the daemon's periodic scans.


def run(programs: Programs) -> None:
    programs.forge("import")
    daemon = programs.daemon()
    time.sleep(_SETTLE_SECONDS)
    row("Idle memory, after the import", f"{daemon.memory_info().rss / 1e6:.0f} MB", goal="60 MB")

    programs.forge("daemon", "stop")
    folders = corpus.tiny(programs.home, _TRANSCRIPTS)
    try:
        programs.forge("import")
        daemon = programs.daemon()
        time.sleep(_SETTLE_SECONDS)
        used = sum(daemon.cpu_times()[:2])
        time.sleep(_IDLE_SECONDS)
        share = (sum(daemon.cpu_times()[:2]) - used) / _IDLE_SECONDS
        row("Idle CPU, 10,000 transcripts", f"{share:.2%}", goal="under 1%")
        row("Idle memory, 10,000 transcripts", f"{daemon.memory_info().rss / 1e6:.0f} MB", goal="60 MB")
    finally:
        for folder in folders:
            shutil.rmtree(folder)
