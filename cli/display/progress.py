import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from forge.events.client.shapes import Json

_PLAIN_SECONDS = 1


@contextmanager
def import_progress() -> Iterator[Callable[[Json], None]]:
    """On stderr: one line that updates in a terminal, and a line a second elsewhere."""
    terminal, shown_at = sys.stderr.isatty(), 0.0

    def show(progress: Json) -> None:
        nonlocal shown_at
        if not progress["files"] or not (terminal or time.monotonic() - shown_at > _PLAIN_SECONDS):
            return
        shown_at = time.monotonic()
        share = min(progress["bytesDone"] / max(progress["bytes"], 1), 1)
        files = f"{progress['filesDone']} of {progress['files']} files"
        line = f"Reading {progress['bytes'] / 1e6:,.0f} MB: {share:.0%}, {files}"
        print(f"\r{line}\x1b[K" if terminal else f"{line}\n", end="", file=sys.stderr, flush=True)

    try:
        yield show
    except KeyboardInterrupt:
        print("\nInterrupted. What was read is kept, and `forge-cli import` goes on from there.", file=sys.stderr)
        raise
    finally:
        if terminal:
            print("\r\x1b[K", end="", file=sys.stderr)
