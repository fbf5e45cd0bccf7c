"""A cold import of many sessions that hold next to nothing, which shows what each file and each session costs."""

import shutil
import time

from bench import corpus
from bench.programs import Programs, row, seconds

_TRANSCRIPTS = 20_000


def run(programs: Programs) -> None:
    home = programs.home.with_name("many")
    corpus.tiny(home, _TRANSCRIPTS)
    with Programs(programs.forge_cli, home) as tiny:
        taken = seconds(lambda: tiny.forge("import"))
        daemon = tiny.daemon()
        while daemon.children():  # A worker's time counts for the daemon once it has ended.
            time.sleep(0.1)
        used = sum(daemon.cpu_times()[:4])
        assert tiny.forge("sessions", "--all", "--limit", 1)["total"] == _TRANSCRIPTS
    shutil.rmtree(home)
    row(f"{_TRANSCRIPTS:,} tiny transcripts, CPU time", f"{used:.1f} s", goal=f"15 s; the import took {taken:.1f} s")
